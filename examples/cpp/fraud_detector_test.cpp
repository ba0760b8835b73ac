// Tests an operator without Kafka or a test framework. It exits with 0 if all is well.

#include "fraud_detector.h"

#include <vector>

#include <weir/testing.h>

int main() {
  weir::TestHarness harness;
  const auto payments = harness.input<Payment>();
  const auto alerts = harness.output(payments.key_by(&Payment::account).process(FraudDetector()));

  payments.send({"ada", 90'000, 2'000});
  harness.restore(harness.snapshot());
  payments.send({"ada", 50, 1'000});
  payments.send_watermark(2'000);

  const std::vector<Alert> raised = alerts.take();
  return raised.size() == 1 && raised[0].probe.cents == 50 ? 0 : 1;
}
