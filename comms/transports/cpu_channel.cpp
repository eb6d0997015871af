// The halo channel of a CPU, whose kernels access the buffers of the PersistentExchange directly.
#include "comms/transports/persistent_exchange.hpp"

namespace invert {
namespace {

// A smaller exchange completes before the progress thread could start it.
constexpr std::size_t kMinProgressThreadBytes = std::size_t{16} << 10;

class CpuChannel final : public HaloChannel {
 public:
  CpuChannel(HostExchange exchange, ProgressThread* progress_thread)
      : exchange_(std::move(exchange)),
        progress_thread_(exchange_.layout.get_total_bytes() >= kMinProgressThreadBytes ? progress_thread : nullptr) {}
  // task_ captures `this`.
  CpuChannel(const CpuChannel&) = delete;
  CpuChannel& operator=(const CpuChannel&) = delete;

  FaceBuffers get_send_buffer() const override { return exchange_.get_send_buffer(); }
  FaceBuffers get_receive_buffer() const override { return exchange_.get_receive_buffer(); }
  void start() override { progress_thread_ != nullptr ? progress_thread_->start(task_) : exchange_.start_all(); }
  void wait() override { progress_thread_ != nullptr ? progress_thread_->wait() : exchange_.wait_all(); }

 private:
  HostExchange exchange_;
  ProgressThread* progress_thread_;
  std::function<void()> task_ = [this] {
    exchange_.start_all();
    exchange_.wait_all();
  };
};

}  // namespace

std::unique_ptr<HaloChannel> make_cpu_channel(HostExchange exchange, ProgressThread* progress_thread) {
  return std::make_unique<CpuChannel>(std::move(exchange), progress_thread);
}

}  // namespace invert
