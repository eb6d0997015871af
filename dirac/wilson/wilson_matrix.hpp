// The entries of the Wilson matrix, in whichever formats its operators request. With its mass term normalised to 1,
//
//   M = A - kappa D,        A the diagonal (clover_kernels.hpp),   D the dslash (dslash_kernel.hpp)
//
// This kappa is that of a spatial hop, so anisotropy changes only the factor that hops in time have anyway. The phases
// of theta are part of the stored links. With open boundaries, the links that touch the first or the last time slice
// are zero, which decouples those; callers set their values with copy_boundary_slices().
//
// The gauge field must outlive the matrix and remain unchanged.
#pragma once

#include <map>

#include "dirac/gauge/gauge_field.hpp"
#include "dirac/wilson/clover_kernels.hpp"
#include "dirac/wilson/hop_factors.hpp"
#include "dirac/wilson/parameters.hpp"
#include "lattice/field.hpp"

namespace invert {

inline FieldDescriptor make_spinor_descriptor(Lattice& lattice, int subset, Precision precision, int rhs_count) {
  return {&lattice, subset, kSpinColours, precision, rhs_count};
}

class WilsonMatrix {
 public:
  // Both are collective. They throw a UsageError if a parameter is invalid, and a CollectiveError if the clover term is
  // singular; kappa is then NaN. set_mass() keeps the links; no operator of this matrix may exist when it is called.
  WilsonMatrix(const GaugeField& gauge, const WilsonParameters& parameters);
  void set_mass(const QuarkMass& mass);

  Lattice& get_lattice() const { return gauge_.get_lattice(); }
  Context& get_context() const { return gauge_.get_context(); }
  const GaugeField& get_gauge() const { return gauge_; }
  const WilsonParameters& get_parameters() const { return parameters_; }
  TimeBoundary get_time_boundary() const { return time_boundary_; }
  bool is_open() const { return time_boundary_ == TimeBoundary::kOpen; }

  // The kappa of M above.
  double get_spatial_kappa() const { return parameters_.get_temporal_kappa() * parameters_.get_spatial_weight(); }
  // The coefficient of i g5 in A.
  double get_twist() const { return 2 * parameters_.get_temporal_kappa() * parameters_.mu; }
  bool has_unit_diagonal() const { return !has_clover_field() && parameters_.mu == 0; }
  // The operator that the parameters define is M over this, and get_boundary_diagonal() on open boundary slices.
  double get_normalisation() const { return 2 * parameters_.get_temporal_kappa() / get_boundary_diagonal(); }
  double get_boundary_diagonal() const { return parameters_.mass_normalised ? 1 : 2 * parameters_.kappa; }

  // The eight links of each site of a parity.
  std::byte* get_links(int parity, LinkFormat format);
  // For Real float and double.
  template <class Real>
  HopFactors<Real> get_hop_factors(LinkFormat format) const;

  // A on the sites of a parity, and its inverse on the odd sites.
  DiagonalTerm get_diagonal(int parity, Precision precision);
  DiagonalTerm get_inverse_odd_diagonal(Precision precision);
  // A - 1 on the even sites, unless has_unit_diagonal().
  DiagonalTerm get_shifted_even_diagonal(Precision precision);

  // With open boundaries, sets out = weight in on the first and the last time slice. `out` may be `in`.
  void copy_boundary_slices(Field& out, const Field& in, double weight) const;

 private:
  // Further clover fields beside those of the two parities.
  static constexpr int kInverseOdd = 2;
  static constexpr int kInverseOddLowerRows = 3;
  static constexpr int kShiftedEven = 4;

  bool has_clover_field() const { return parameters_.has_clover_term() || parameters_.boundary_cf != 1; }
  void compute_clover_terms();
  FieldView allocate_clover_term(int term, Precision precision);
  FieldView get_clover_term(int term, Precision precision);
  // The `power`-th power of the phase of each face's links.
  template <class Real>
  std::array<Complex<Real>, kFaces> compute_link_phases(int power) const;

  const GaugeField& gauge_;
  WilsonParameters parameters_;
  TimeBoundary time_boundary_;
  std::map<std::pair<int, LinkFormat>, Buffer> links_;
  std::map<std::pair<int, Precision>, Field> clover_terms_;
};

}  // namespace invert
