// Reads payments as "account,cents,epoch milliseconds", and writes an alert for each likely theft,
// exactly once. Payments that come too late to be judged are printed.
//
//   weir run fraud-detection.so -- --bootstrap localhost:9092 --input payments --output alerts

#include <chrono>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>

#include <weir/weir.h>

#include "fraud_detector.h"

namespace {

using namespace std::chrono_literals;

Payment parse_payment(std::string_view text) {
  std::istringstream in{std::string(text)};
  Payment payment;
  char comma = 0;
  std::getline(in, payment.account, ',') >> payment.cents >> comma >> payment.time;
  if (in.fail() || !in.eof() || comma != ',') {
    throw std::invalid_argument("expected account,cents,time");
  }
  return payment;
}

std::string to_text(const Payment& payment) {
  return payment.account + ',' + std::to_string(payment.cents) + ',' + std::to_string(payment.time);
}

void fraud_detection(weir::Environment& env) {
  const std::string servers = env.parameter("bootstrap");
  const std::string output = env.parameter("output", "alerts");
  env.enable_checkpointing(1s);

  const auto payments = weir::KafkaSource<Payment>()
                            .set_bootstrap_servers(servers)
                            .set_topics({env.parameter("input", "payments")})
                            .set_group_id(output)
                            .set_value_deserializer(parse_payment);

  const auto watermarks = weir::WatermarkStrategy<Payment>::for_bounded_out_of_orderness(5s)
                              .with_timestamp_assigner(&Payment::time)
                              .with_idleness(2s);

  const auto alerts =
      weir::KafkaSink<Alert>()
          .set_bootstrap_servers(servers)
          .set_topic(output)
          .set_delivery_guarantee(weir::DeliveryGuarantee::kExactlyOnce)
          .set_transactional_id_prefix(output)
          .set_record_serializer([](const Alert& alert) {
            return weir::ProducerRecord{alert.theft.account,
                                        to_text(alert.theft) + " after " + to_text(alert.probe)};
          });

  const auto detector = env.from_source(payments, watermarks, "payments")
                            .key_by(&Payment::account)
                            .process(FraudDetector())
                            .uid("detector")
                            .name("detector");
  detector.sink_to(alerts).name("alerts");
  detector.side_output(FraudDetector::late())
      .map([](const Payment& payment) { return "late: " + to_text(payment); })
      .print();
}

}  // namespace

WEIR_JOB(fraud_detection);
