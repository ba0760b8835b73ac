#include "runtime/exchange/exchange_service.h"

#include "runtime/exchange/job_exchange.h"
#include "runtime/exchange/peer_network.h"

namespace weir {

ExchangeService::ExchangeService() = default;

ExchangeService::ExchangeService(const ListenAddress& address, const Access& access)
    : network_(std::make_unique<PeerNetwork>(address, access)) {}

ExchangeService::~ExchangeService() = default;

std::uint16_t ExchangeService::port() const { return network_ ? network_->port() : 0; }

std::shared_ptr<JobExchange> ExchangeService::join(const std::shared_ptr<const Job>& job,
                                                   const Placement& placement) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(attempts_, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<JobExchange>& known = attempts_[{placement.job_id, placement.attempt}];
  std::shared_ptr<JobExchange> exchange = known.lock();
  if (!exchange) known = exchange = std::make_shared<JobExchange>(job, placement, network_.get());
  return exchange;
}

}  // namespace weir
