// A Krylov method as MixedPrecisionSolver drives it: its vectors in one precision, and the kernels that run between
// reliable updates. Its coefficients stay on the device, so a GPU replays a round of iterations as a graph unless the
// transport needs the host. Collective throughout.
#pragma once

#include <cstring>

#include "lattice/linear_operator.hpp"
#include "solver/krylov/spectrum.hpp"

namespace invert {

struct KrylovTraits {
  Method method;
  Precision precision;
  int round_length;  // iterations
  // A monotonic method breaks down only on a singular operator, and cannot resume a right-hand side that has halted.
  // Any other may also stagnate on a regular one.
  bool is_monotonic;
  double max_reliable_delta = 1;
};

class KrylovMethod {
 public:
  KrylovMethod(const KrylovMethod&) = delete;
  KrylovMethod& operator=(const KrylovMethod&) = delete;
  virtual ~KrylovMethod() = default;

  virtual KrylovTraits get_traits() const = 0;

  // Prepares the host state of `rhs` for a new residual of norm 1. The old residual_scale is `rescale` times the new.
  virtual void resume(int rhs, double rescale, bool restarts) = 0;
  // Uploads the host state, and takes scale[rhs] * residual as that of `solution`.
  virtual void start_cycle(Field& solution, const Field& residual, std::span<const double> scale) = 0;
  virtual void run_round() = 0;
  // Brings `solution` up to date. `halted` marks the right-hand sides that have stopped in this cycle.
  virtual void end_cycle(Field& solution, const std::vector<bool>& halted) = 0;

  // Of the right-hand side with the most iterations in the last solve; empty unless the method is CG.
  virtual std::vector<CgCoefficients> read_history() const { return {}; }

  // The host's copy, which may be changed only after the stream has been synchronized.
  ConvergenceState& get_convergence(int rhs) const { return get_host_state<ConvergenceState>(rhs); }
  void download_state() const { context_.copy_sync(host_state_.get(), device_state_.get(), rhs_count_ * state_bytes_); }

 protected:
  // Each right-hand side has a struct of `state_bytes`, which begins with its ConvergenceState.
  KrylovMethod(const FieldDescriptor& descriptor, std::size_t state_bytes)
      : context_(descriptor.get_context()),
        rhs_count_(descriptor.rhs_count),
        site_count_(descriptor.get_site_count()),
        state_bytes_(state_bytes),
        device_state_(context_.allocate_zeroed(rhs_count_ * state_bytes)),
        host_state_(context_.allocate(rhs_count_ * state_bytes, MemorySpace::kPinned)) {
    std::memset(host_state_.get(), 0, rhs_count_ * state_bytes);
  }

  template <class State>
  State& get_host_state(int rhs) const {
    return *reinterpret_cast<State*>(host_state_.get() + rhs * state_bytes_);
  }
  template <class State>
  State* get_device_state() const {
    return get_data_as<State>(device_state_);
  }
  // `first` points to a member of the device state of right-hand side 0.
  template <class T>
  PerRhs<T> select_member(T* first) const {
    return {first, static_cast<int>(state_bytes_)};
  }
  PerRhs<const int> get_active_flags() const {
    return select_member<const int>(&get_device_state<ConvergenceState>()->active);
  }
  void upload_state() const { context_.copy(device_state_.get(), host_state_.get(), rhs_count_ * state_bytes_); }

  Context& context_;
  int rhs_count_;
  int site_count_;

 private:
  std::size_t state_bytes_;
  Buffer device_state_;
  Buffer host_state_;
};

}  // namespace invert
