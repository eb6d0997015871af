#include "api/wilson_operator.hpp"

#include "api/implementation.hpp"
#include "measure/operator_application.hpp"

namespace invert::api {

struct WilsonOperator::Implementation {
  // With the twisted mass `mu` in place of that of `parameters`.
  SpinorField apply(const SpinorField& field, double mu) {
    const TimeSlicePropagator& in = get_slices(field, gauge.get_lattice(), "field");
    const invert::GaugeField& links = get_links(gauge);
    if (std::exchange(gauge_version, links.get_version()) != links.get_version()) applications.clear();
    WilsonParameters twisted = parameters;
    twisted.mu = mu;
    OperatorApplication& application = applications.try_emplace(mu, links, twisted).first->second;
    SpinorField product(gauge.get_lattice(), field.get_rhs_count());
    application.apply(Access::get(product).slices, in);
    return product;
  }

  GaugeField gauge;
  WilsonParameters parameters;
  std::uint64_t gauge_version = 0;
  std::map<double, OperatorApplication> applications;  // by twisted mass
};

WilsonOperator::WilsonOperator(const GaugeField& gauge, const WilsonParameters& parameters)
    : implementation_(std::make_shared<Implementation>(gauge, parameters)) {
  check_parameters(parameters);
  WilsonParameters resolved = parameters;
  resolved.time_boundary = resolve_time_boundary(parameters.time_boundary, get_links(gauge).is_open());
  check_action(resolved, gauge.get_lattice().get_decomposition().global[kTime]);
}

const GaugeField& WilsonOperator::get_gauge() const { return implementation_->gauge; }
const WilsonParameters& WilsonOperator::get_parameters() const { return implementation_->parameters; }

SpinorField WilsonOperator::apply(const SpinorField& field) {
  return implementation_->apply(field, get_parameters().mu);
}

// M(mu)^+ = g5 M(-mu) g5
SpinorField WilsonOperator::apply_adjoint(const SpinorField& field) {
  const SpinMatrix gamma5 = make_gamma(kGamma5);
  return gamma5 * implementation_->apply(gamma5 * field, -get_parameters().mu);
}

}  // namespace invert::api
