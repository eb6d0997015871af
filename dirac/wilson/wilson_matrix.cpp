#include "dirac/wilson/wilson_matrix.hpp"

#include <fmt/format.h>

#include "lattice/blas.hpp"
#include "runtime/error.hpp"

namespace invert {
namespace {

double get_boundary_factor(TimeBoundary boundary) {
  if (boundary == TimeBoundary::kAntiperiodic) return -1;
  return boundary == TimeBoundary::kPeriodic ? 1 : 0;
}

// A memory estimate has no links, so it assumes open ones where the parameters need them.
bool has_open_links(const GaugeField& gauge, const WilsonParameters& parameters) {
  return gauge.get_context().is_estimating() ? !parameters.time_boundary && parameters.boundary_cf != 1
                                             : gauge.is_open();
}

}  // namespace

WilsonMatrix::WilsonMatrix(const GaugeField& gauge, const WilsonParameters& parameters)
    : gauge_(gauge),
      parameters_(parameters),
      time_boundary_(resolve_time_boundary(parameters.time_boundary, has_open_links(gauge, parameters))) {
  parameters_.time_boundary = time_boundary_;
  set_mass(parameters.get_mass());
}

void WilsonMatrix::set_mass(const QuarkMass& mass) {
  WilsonParameters changed = parameters_;
  changed.kappa = mass.kappa;
  changed.mu = mass.mu;
  check_action(changed, get_lattice().get_geometry().get_global_extent()[kTime]);
  parameters_ = changed;
  clover_terms_.clear();
  try {
    if (has_clover_field()) compute_clover_terms();
  } catch (const std::exception&) {
    parameters_.kappa = std::nan("");
    throw;
  }
}

void WilsonMatrix::compute_clover_terms() {
  const auto allocate = [&](int term) { return allocate_clover_term(term, Precision::kDouble); };
  const int site_count = get_lattice().get_geometry().get_half_volume();
  const double kappa = parameters_.get_temporal_kappa();
  ComputeClover kernel{.gauge = gauge_.get_view(),
                       .parity = kEven,
                       .spatial_coefficient = kappa * parameters_.csw / parameters_.anisotropy,
                       .temporal_coefficient = kappa * parameters_.get_csw_t(),
                       .twist = get_twist(),
                       .is_open = is_open(),
                       .boundary_term = 2 * kappa * (parameters_.boundary_cf - 1),
                       .clover = allocate(kEven)};
  Reduction singular_blocks(get_context(), 2 * site_count, 1);
  singular_blocks.add(kernel, site_count);
  kernel.parity = kOdd;
  kernel.clover = allocate(kOdd);
  kernel.inverse_clover = allocate(kInverseOdd);
  if (kernel.twist != 0) kernel.inverse_lower_rows = allocate(kInverseOddLowerRows);
  singular_blocks.add(kernel, site_count);
  if (const double count = singular_blocks.read_global_totals()[0]; count != 0) {
    throw CollectiveError(fmt::format("the clover term is singular in {} blocks at kappa {} and csw {}", count,
                                      parameters_.kappa, parameters_.csw));
  }
}

FieldView WilsonMatrix::allocate_clover_term(int term, Precision precision) {
  const FieldDescriptor descriptor{
      &get_lattice(),  term == kEven || term == kShiftedEven ? kEven : kOdd, kCloverBlockSize, precision, 2,
      kCloverBlockSize};
  return clover_terms_.try_emplace({term, precision}, descriptor).first->second.get_view();
}

FieldView WilsonMatrix::get_clover_term(int term, Precision precision) {
  if (clover_terms_.empty()) return {};
  if (const auto entry = clover_terms_.find({term, precision}); entry != clover_terms_.end())
    return entry->second.get_view();
  const Field& exact = clover_terms_.at({term == kShiftedEven ? kEven : term, Precision::kDouble});
  const FieldView converted = allocate_clover_term(term, precision);
  get_context().run(ConvertClover{precision, converted, exact.get_view(), term == kShiftedEven ? 1.0 : 0.0},
                    exact.get_site_count(), exact.get_rhs_count());
  return converted;
}

DiagonalTerm WilsonMatrix::get_diagonal(int parity, Precision precision) {
  return {.clover = get_clover_term(parity, precision), .twist = get_twist()};
}

DiagonalTerm WilsonMatrix::get_shifted_even_diagonal(Precision precision) {
  return {.clover = get_clover_term(kShiftedEven, precision), .scalar = 0, .twist = get_twist()};
}

DiagonalTerm WilsonMatrix::get_inverse_odd_diagonal(Precision precision) {
  const double twist = get_twist();
  if (!has_clover_field()) return {.scalar = 1 / (1 + square(twist)), .twist = -twist / (1 + square(twist))};
  if (twist == 0) return {.clover = get_clover_term(kInverseOdd, precision)};
  return {.clover = get_clover_term(kInverseOdd, precision),
          .lower_rows = get_clover_term(kInverseOddLowerRows, precision),
          .twist = 1};
}

template <class Real>
std::array<Complex<Real>, kFaces> WilsonMatrix::compute_link_phases(int power) const {
  const Coord& extent = get_lattice().get_geometry().get_global_extent();
  std::array<Complex<Real>, kFaces> phases;
  for (int face = 0; face < kFaces; ++face) {
    const int mu = get_face_dimension(face);
    const double angle = mu == kTime ? 0 : power * get_face_sign(face) * parameters_.theta[mu] / extent[mu];
    phases[face] = {static_cast<Real>(std::cos(angle)), static_cast<Real>(std::sin(angle))};
  }
  return phases;
}

template <class Real>
HopFactors<Real> WilsonMatrix::get_hop_factors(LinkFormat format) const {
  const double time = 1 / parameters_.get_spatial_weight();
  const auto get_edge_factor = [&](int face) {
    const bool is_boundary = get_lattice().get_geometry().is_at_global_edge(face);
    return static_cast<Real>(is_boundary ? time * get_boundary_factor(time_boundary_) : time);
  };
  return {static_cast<Real>(time),
          {get_edge_factor(get_forward_face(kTime)), get_edge_factor(get_backward_face(kTime))},
          compute_link_phases<Real>(format.reals == kTwoRowLink ? 3 : 0)};
}

template HopFactors<float> WilsonMatrix::get_hop_factors(LinkFormat) const;
template HopFactors<double> WilsonMatrix::get_hop_factors(LinkFormat) const;

std::byte* WilsonMatrix::get_links(int parity, LinkFormat format) {
  Buffer& links = links_[{parity, format}];
  if (!links) {
    const int site_count = get_lattice().get_geometry().get_half_volume();
    links = get_context().allocate_zeroed(get_link_bytes(format) * kFaces * pad_site_count(site_count));
    get_context().run(
        StoreDslashLinks{gauge_.get_view(), parity, format, links.get(), compute_link_phases<double>(1), is_open()},
        site_count, kFaces);
  }
  return links.get();
}

void WilsonMatrix::copy_boundary_slices(Field& out, const Field& in, double weight) const {
  if (!is_open()) return;
  check_compatible(out.get_descriptor(), in.get_descriptor());
  const Geometry& geometry = get_lattice().get_geometry();
  const auto copy_slices = [&](const FieldView& to, const FieldView& from) {
    for (const int t : {0, geometry.get_local_extent()[kTime] - 1}) {
      if (count_slices_to_time_boundary(geometry, {0, 0, 0, t}) != 0) continue;
      get_context().run(CopyTimeSlice{geometry, t, out.get_precision(), to, from, weight},
                        geometry.get_slice_volume() / 2, out.get_rhs_count());
    }
  };
  if (!out.get_descriptor().has_two_parities()) return copy_slices(out.get_view(), in.get_view());
  for (const int parity : {kEven, kOdd}) copy_slices(out.get_parity_views()[parity], in.get_parity_views()[parity]);
}

}  // namespace invert
