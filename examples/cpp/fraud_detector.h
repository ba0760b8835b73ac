#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <weir/weir.h>

struct Payment {
  std::string account;
  std::int64_t cents = 0;
  weir::Timestamp time = 0;
};

struct Alert {
  Payment probe;
  Payment theft;
};

/// A thief tries a stolen card with a tiny payment, and makes a large one next, within a minute.
///
/// Payments may arrive out of order, so each waits for a timer at its own time. Timers fire in
/// order.
class FraudDetector : public weir::KeyedProcessFunction<std::string, Payment, Alert> {
 public:
  static constexpr std::int64_t kTinyCents = 100;
  static constexpr std::int64_t kLargeCents = 50'000;
  static constexpr weir::Timestamp kMinute = 60'000;

  /// Payments that came after later ones had been judged.
  static weir::OutputTag<Payment> late() { return weir::OutputTag<Payment>("late"); }

  void declare_state(weir::StateRegistry& states) override {
    waiting_ = states.map<weir::Timestamp, std::vector<Payment>>("waiting");
    probe_ = states.value<Payment>("probe");
  }

  void process_element(const Payment& payment, Context& context,
                       weir::Collector<Alert>& /*out*/) override {
    if (payment.time <= context.current_watermark()) return context.output(late(), payment);
    std::vector<Payment> payments = waiting_.get(payment.time).value_or(std::vector<Payment>());
    payments.push_back(payment);
    waiting_.put(payment.time, std::move(payments));
    context.register_event_time_timer(payment.time);
  }

  void on_timer(weir::Timestamp time, Context& context, weir::Collector<Alert>& out) override {
    std::optional<Payment> probe = probe_.value();
    if (probe && time - probe->time >= kMinute) probe.reset();

    for (const Payment& payment : waiting_.get(time).value_or(std::vector<Payment>())) {
      if (probe && payment.cents >= kLargeCents) out.collect({*probe, payment});
      probe = payment.cents < kTinyCents ? std::optional(payment) : std::nullopt;
    }
    waiting_.remove(time);

    if (!probe) return probe_.clear();
    probe_.update(*probe);
    // So that an account that falls silent keeps no state.
    context.register_event_time_timer(probe->time + kMinute);
  }

 private:
  weir::MapState<weir::Timestamp, std::vector<Payment>> waiting_;
  weir::ValueState<Payment> probe_;
};
