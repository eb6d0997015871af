#include "dirac/gauge/link_smearing.hpp"

#include "dirac/gauge/link_smearing_kernel.hpp"

namespace invert {
namespace {

using PairingFields = std::array<GaugeField, kPairingCount>;

PairingFields make_pairing_fields(Lattice& lattice) {
  return {GaugeField(lattice), GaugeField(lattice), GaugeField(lattice)};
}

StapleLinks select_staple_links(const GaugeField& side, const GaugeField& middle) {
  return {side.get_view().links, middle.get_view().links};
}

// Each level reads staples one site away and then exchanges its halos, so a halo of depth one serves HYP too.
class LinkSmearer {
 public:
  LinkSmearer(const GaugeField& in, const LinkSmearing& smearing)
      : in_(in), smearing_(smearing), reunitarises_(in.measure_observables().is_compressible) {}

  // The steps alternate between two fields, such that the last one writes `out`.
  void run_planar_steps(GaugeField& out) const {
    std::optional<GaugeField> workspace;
    if (smearing_.step_count > 1) workspace.emplace(in_.get_lattice());
    const bool is_ape = smearing_.kind == LinkSmearing::kApe;
    const double weight = smearing_.weights[0];
    const GaugeField* previous = &in_;
    for (int remaining = smearing_.step_count; remaining > 0; --remaining) {
      GaugeField& next = workspace && remaining % 2 == 0 ? *workspace : out;
      const StapleLinks links = select_staple_links(*previous, *previous);
      run_level(next, *previous, {links, links, links}, is_ape ? weight : 1, is_ape ? 1 : weight);
      previous = &next;
    }
  }

  // With nu the direction that pairing p joins with mu, link mu of inner[p] is smeared along nu only, and that of
  // middle[p] along the two directions other than nu.
  void run_hypercubic_steps(GaugeField& out) const {
    PairingFields inner = make_pairing_fields(in_.get_lattice());
    PairingFields middle = make_pairing_fields(in_.get_lattice());
    const auto [alpha1, alpha2, alpha3] = smearing_.weights;
    for (int step = 0; step < smearing_.step_count; ++step) {
      const GaugeField& thin = step == 0 ? in_ : out;
      for (int p = 0; p < kPairingCount; ++p) {
        StapleSources sources;
        sources[p] = select_staple_links(thin, thin);
        run_level(inner[p], thin, sources, 1 - alpha3, alpha3 / 2);
      }
      StapleSources outer_sources;
      for (int p = 0; p < kPairingCount; ++p) {
        // All links of a staple are smeared along the one direction that is neither in its plane nor nu.
        const int q = (p + 1) % kPairingCount;
        const int r = (p + 2) % kPairingCount;
        StapleSources sources;
        sources[q] = select_staple_links(inner[p], inner[r]);
        sources[r] = select_staple_links(inner[p], inner[q]);
        run_level(middle[p], thin, sources, 1 - alpha2, alpha2 / 4);
        outer_sources[p] = select_staple_links(middle[p], middle[p]);
      }
      run_level(out, thin, outer_sources, 1 - alpha1, alpha1 / 6);
    }
  }

 private:
  void run_level(GaugeField& out, const GaugeField& thin, const StapleSources& sources, double link_weight,
                 double staple_weight) const {
    const auto run_kernel = [&]<LinkUpdate Update> {
      out.get_context().run(
          SmearLinks<Update>{thin.get_view(), out.get_view().links, sources, smearing_.is_spatial ? kTime : kDims,
                             link_weight, staple_weight, reunitarises_},
          out.get_view().geometry.get_volume(), kDims);
    };
    if (smearing_.kind == LinkSmearing::kStout || smearing_.kind == LinkSmearing::kHex) {
      run_kernel.operator()<LinkUpdate::kExponential>();
    } else {
      run_kernel.operator()<LinkUpdate::kProjection>();
    }
    for (int mu = 0; mu < kDims; ++mu) out.exchange_halos(mu);
  }

  const GaugeField& in_;
  LinkSmearing smearing_;
  bool reunitarises_;  // only where that changes no more than rounding
};

}  // namespace

void smear_links(GaugeField& out, const GaugeField& in, const LinkSmearing& smearing) {
  check_link_smearing(smearing);
  const LinkSmearer smearer(in, smearing);
  if (smearing.is_hypercubic()) {
    smearer.run_hypercubic_steps(out);
  } else {
    smearer.run_planar_steps(out);
  }
}

}  // namespace invert
