// The Wilson(-clover) operator M that a Solver inverts. api/context.hpp states the rules for collective calls and
// errors.
#pragma once

#include "api/gauge_field.hpp"
#include "api/spinor_field.hpp"
#include "dirac/wilson/parameters.hpp"

namespace invert::api {

// Its links, clover term and workspace are built by the first application, and again after the links have changed.
// Copies share them.
class WilsonOperator {
 public:
  WilsonOperator(const GaugeField& gauge, const WilsonParameters& parameters);

  // These two are local.
  const GaugeField& get_gauge() const;
  const WilsonParameters& get_parameters() const;

  SpinorField apply(const SpinorField& field);
  SpinorField apply_adjoint(const SpinorField& field);

 private:
  struct Implementation;
  std::shared_ptr<Implementation> implementation_;
};

}  // namespace invert::api
