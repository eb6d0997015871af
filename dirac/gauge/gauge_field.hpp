// The links as stored, in double precision and without any boundary sign.
//
// Partitioned faces have a halo of one site, corners included, from which staples and clover leaves read. Whatever
// changes the links updates the halo, so all methods but download_time_slice() are collective.
#pragma once

#include <optional>

#include "dirac/gauge/gauge_kernels.hpp"
#include "dirac/gauge/observables.hpp"
#include "lattice/lattice.hpp"
#include "lattice/stencil/schedule.hpp"

namespace invert {

class GaugeField {
 public:
  // The links are zero until one of the next four is called. `lattice` must be checkerboarded.
  explicit GaugeField(Lattice& lattice);

  void set_unit() { fill(false, 0); }
  void set_random(std::uint64_t seed) { fill(true, seed); }
  // `other` must be on the same lattice.
  void copy_links(const GaugeField& other);
  // `links` is the local block on the host, indexed [site, x fastest][direction].
  void upload(std::span<const Link> links);
  // The part of that array at local time `t`.
  void download_time_slice(int t, std::span<Link> links) const;

  GaugeObservables measure_observables() const;
  // Whether the time links of the last slice are zero. They must be so on all its sites or on none.
  bool is_open() const;

  Lattice& get_lattice() const { return lattice_; }
  Context& get_context() const { return lattice_.get_context(); }
  const GaugeView& get_view() const { return view_; }
  // Changes whenever the links do.
  std::uint64_t get_version() const { return version_; }
  // To be called after a kernel has changed the links of direction `mu`.
  void exchange_halos(int mu);

 private:
  void fill(bool is_random, std::uint64_t seed);

  Lattice& lattice_;
  Buffer storage_;
  GaugeView view_;
  std::array<std::optional<StencilSchedule>, kDims> schedules_;
  std::uint64_t version_ = 0;
  mutable std::optional<GaugeObservables> observables_;
};

}  // namespace invert
