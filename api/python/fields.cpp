// Lattices, gauge and spinor fields, sources and contractions.
#include "api/python/module.hpp"
#include "io/gauge/format.hpp"

namespace invert::python {
namespace {

using api::SpinorField;
using Complex128 = std::complex<double>;
using SpinEntries = decltype(SpinMatrix::entries);

std::vector<SpinMatrix> to_spin_matrices(const std::vector<SpinEntries>& entries) {
  std::vector<SpinMatrix> matrices(entries.size());
  std::ranges::transform(entries, matrices.begin(), [](const SpinEntries& matrix) { return SpinMatrix{matrix}; });
  return matrices;
}

template <class T>
nb::capsule make_owner(std::unique_ptr<T> storage) {
  return {storage.release(), [](void* pointer) noexcept { delete static_cast<T*>(pointer); }};
}

nb::ndarray<nb::numpy, Complex128> to_numpy(std::vector<Complex128> values) {
  auto storage = std::make_unique<std::vector<Complex128>>(std::move(values));
  const std::span span(*storage);
  return {span.data(), {span.size()}, make_owner(std::move(storage))};
}

// A copy in memory that is not from the pool, so that it may outlive the Context. It is complete on return.
nb::ndarray<nb::array_api, Complex128> export_field(const SpinorField& field) {
  const auto& lattice = api::Access::get(field.get_lattice());
  std::vector<std::size_t> shape(lattice.decomposition.local.rbegin(), lattice.decomposition.local.rend());
  shape.insert(shape.begin(), field.get_rhs_count());
  shape.insert(shape.end(), {kSpins, kColours});
  const auto size =
      static_cast<std::size_t>(compute_volume(lattice.decomposition.local)) * kSpinColours * field.get_rhs_count();
  auto storage =
      std::make_unique<Buffer>(lattice.context.get_executor().get_device().allocate(size * sizeof(Complex128)));
  auto* const data = get_data_as<Complex128>(*storage);
  field.download({data, size});
  return {data,
          shape.size(),
          shape.data(),
          make_owner(std::move(storage)),
          nullptr,
          nb::dtype<Complex128>(),
          lattice.owner.is_gpu() ? nb::device::cuda::value : nb::device::cpu::value,
          std::max(0, lattice.owner.get_device_ordinal())};
}

Coord read_gauge_extent(const api::Context& context, const std::string& path) {
  Coord extent{};
  api::Access::get(context).ranks.run_and_propagate_errors(
      [&] { extent = open_gauge_file(path, std::nullopt)->get_header().extent; });
  return extent;
}

void bind_lattice(nb::module_& module) {
  nb::class_<Decomposition>(module, "Decomposition")
      .def_ro("extent", &Decomposition::global)
      .def_ro("grid", &Decomposition::grid)
      .def_ro("local_extent", &Decomposition::local);
  module.def(
      "decompose",
      [](std::optional<Coord> extent, std::optional<Coord> local_extent, std::optional<Coord> grid, int rank_count) {
        return decompose({extent, local_extent, grid}, rank_count);
      },
      "extent"_a.none(), "local_extent"_a.none(), "grid"_a.none(), "rank_count"_a);
  nb::class_<api::Lattice>(module, "Lattice")
      .def(
          "__init__",
          [](api::Lattice* self, const api::Context& context, const Decomposition& decomposition,
             const api::ParameterSet& set) { new (self) api::Lattice(context, decomposition, set.lattice); },
          "context"_a, "decomposition"_a, "parameters"_a)
      .def_prop_ro("origin", &api::Lattice::get_origin)
      .def("get_warnings", &api::Lattice::get_warnings);
}

void bind_gauge_field(nb::module_& module) {
  using api::GaugeField;
  module.def("read_gauge_extent", read_gauge_extent, "context"_a, "path"_a);
  nb::class_<GaugeField>(module, "GaugeField")
      .def(nb::init<const api::Lattice&>(), "lattice"_a)
      .def("clone", &GaugeField::clone)
      .def("set_unit", &GaugeField::set_unit)
      .def("set_random", &GaugeField::set_random, "seed"_a)
      .def(
          "set_links", [](GaugeField& gauge, const ArrayView& links) { gauge.set_links(links.get_values()); },
          "links"_a)
      .def(
          "download_links",
          [](const GaugeField& gauge, const ArrayView& array) {
            api::download_links(gauge, array.get_writable_values());
          },
          "array"_a)
      .def("run_heatbath_sweep", &GaugeField::run_heatbath_sweep, "beta"_a, "seed"_a, "sweep"_a)
      .def(
          "load",
          [](GaugeField& gauge, const std::string& path, const api::ParameterSet& set) { gauge.load(path, set.load); },
          "path"_a, "parameters"_a)
      .def(
          "save",
          [](const GaugeField& gauge, const std::string& path, const std::string& origin) {
            gauge.save(path, {origin, gauge.measure_observables().plaquette});
          },
          "path"_a, "origin"_a)
      .def(
          "smear",
          [](const GaugeField& gauge, const std::string& text) { return gauge.smear(parse_link_smearing(text)); },
          "specification"_a)
      .def("measure_plaquette", [](const GaugeField& gauge) { return gauge.measure_observables().plaquette; })
      .def("compute_checksum", &GaugeField::compute_checksum);
}

void bind_spinor_field(nb::module_& module) {
  module.def("make_gamma", [](int n) { return make_gamma(n).entries; }, "n"_a);
  nb::class_<SpinorField>(module, "SpinorField")
      .def(nb::init<const api::Lattice&, int>(), "lattice"_a, "rhs_count"_a)
      .def_prop_ro("rhs_count", &SpinorField::get_rhs_count)
      .def(
          "upload", [](SpinorField& field, const ArrayView& array) { field.upload(array.get_values()); }, "array"_a)
      .def(
          "download",
          [](const SpinorField& field, const ArrayView& array) { field.download(array.get_writable_values()); },
          "array"_a)
      .def("export", export_field, nb::sig("def export(self) -> typing.Any"))
      .def(
          "add",
          [](SpinorField& field, const std::vector<Complex128>& factors, const SpinorField& x) {
            field.add(factors, x);
          },
          "factors"_a, "x"_a)
      .def("copy_rhs", &SpinorField::copy_rhs, "first"_a, "other"_a, "other_first"_a, "count"_a)
      .def("compute_inner_products", api::compute_inner_products, "y"_a)
      .def(
          "multiply_spin",
          [](const SpinorField& field, const SpinEntries& matrix) { return SpinMatrix{matrix} * field; }, "matrix"_a)
      .def(
          "multiply_source_spin",
          [](const SpinorField& field, const SpinEntries& matrix) { return field * SpinMatrix{matrix}; }, "matrix"_a)
      .def("multiply_plane_wave", api::multiply_plane_wave, "momentum"_a, "origin"_a)
      .def("select_time_slice", api::select_time_slice, "time"_a);
}

void bind_quark_fields(nb::module_& module) {
  nb::enum_<Source::Kind>(module, "SourceKind")
      .value("point", Source::kPoint)
      .value("wall", Source::kWall)
      .value("z2", Source::kZ2);
  nb::enum_<NoiseKind>(module, "NoiseKind")
      .value("z2", NoiseKind::kZ2)
      .value("z4", NoiseKind::kZ4)
      .value("gaussian", NoiseKind::kGaussian);
  nb::class_<Dilution>(module, "Dilution")
      .def(nb::init<bool, bool, bool, Coord>(), "spin"_a, "colour"_a, "parity"_a, "interlace"_a);
  module
      .def(
          "make_source",
          [](const api::Lattice& lattice, Source::Kind kind, const Coord& position, std::uint64_t key, int hit) {
            return api::make_source(lattice, {.kind = kind, .position = position, .hit = hit}, key);
          },
          "lattice"_a, "kind"_a, "position"_a, "key"_a, "hit"_a)
      .def("make_noise", api::make_noise, "lattice"_a, "kind"_a, "key"_a, "first_hit"_a, "hit_count"_a)
      .def("count_partitions", api::count_partitions, "lattice"_a, "dilution"_a)
      .def("dilute", api::dilute, "noise"_a, "dilution"_a, "first_partition"_a, "count"_a)
      .def(
          "smear_quarks",
          [](const api::GaugeField& gauge, const SpinorField& field, double width, int steps,
             const std::vector<int>& times) { return api::smear_quarks(gauge, field, {width, steps}, times); },
          "gauge"_a, "field"_a, "width"_a, "steps"_a, "times"_a)
      .def("shift", api::shift, "gauge"_a, "field"_a, "mu"_a, "step"_a, "boundary_factor"_a);
}

void bind_contractions(nb::module_& module) {
  using Matrices = const std::vector<SpinEntries>&;
  using Quarks = const std::vector<SpinorField>&;
  using OptionalMatrix = const std::optional<SpinEntries>&;
  static constexpr auto kToArray = [](Quarks quarks) { return std::array{quarks.at(0), quarks.at(1), quarks.at(2)}; };
  nb::class_<CorrelatorProjection>(module, "Projection")
      .def(nb::init<Coord, std::vector<Momentum>>(), "origin"_a, "momenta"_a);
  nb::class_<SequentialSink>(module, "SequentialSink")
      .def(nb::init<int, Momentum, Coord>(), "time"_a, "momentum"_a, "origin"_a);
  nb::class_<Baryon>(module, "Baryon")
      .def(
          "__init__",
          [](Baryon* self, OptionalMatrix sink_diquark, OptionalMatrix source_diquark, OptionalMatrix projector,
             double direct_weight, double exchange_weight, bool removes_boundary_sign) {
            auto* const baryon = new (self) Baryon{.direct_weight = direct_weight,
                                                   .exchange_weight = exchange_weight,
                                                   .removes_boundary_sign = removes_boundary_sign};
            if (sink_diquark) baryon->sink_diquark = {*sink_diquark};
            baryon->source_diquark = {source_diquark.value_or(baryon->sink_diquark.entries)};
            if (projector) baryon->projector = {*projector};
          },
          "sink_diquark"_a.none(), "source_diquark"_a.none(), "projector"_a.none(), "direct_weight"_a,
          "exchange_weight"_a, "removes_boundary_sign"_a);
  module
      .def(
          "contract_bilinears",
          [](const SpinorField& left, Matrices gammas, const SpinorField& right,
             const CorrelatorProjection& projection) {
            return to_numpy(api::contract_bilinears(left, to_spin_matrices(gammas), right, projection));
          },
          "left"_a, "gammas"_a, "right"_a, "projection"_a)
      .def(
          "contract_mesons",
          [](const SpinorField& first, const SpinorField& second, Matrices sinks, const SpinEntries& source,
             const CorrelatorProjection& projection) {
            return to_numpy(api::contract_mesons(first, second, to_spin_matrices(sinks), {source}, projection));
          },
          "first"_a, "second"_a, "sinks"_a, "source"_a, "projection"_a)
      .def(
          "contract_baryon",
          [](Quarks quarks, const Baryon& baryon, const CorrelatorProjection& projection) {
            return to_numpy(api::contract_baryon(kToArray(quarks), baryon, projection));
          },
          "quarks"_a, "baryon"_a, "projection"_a)
      .def(
          "contract_currents",
          [](const SpinorField& sequential, Matrices currents, const SpinorField& propagator,
             const CorrelatorProjection& projection) {
            return to_numpy(api::contract_currents(sequential, to_spin_matrices(currents), propagator, projection));
          },
          "sequential"_a, "currents"_a, "propagator"_a, "projection"_a)
      .def(
          "make_meson_sequential_source",
          [](const SpinorField& spectator, const SpinEntries& sink_gamma, const SpinEntries& source_gamma,
             const SequentialSink& sink) {
            return api::make_meson_sequential_source(spectator, {sink_gamma}, {source_gamma}, sink);
          },
          "spectator"_a, "sink_gamma"_a, "source_gamma"_a, "sink"_a)
      .def(
          "make_baryon_sequential_source",
          [](Quarks quarks, const Baryon& baryon, const std::vector<int>& lines, const SequentialSink& sink) {
            return api::make_baryon_sequential_source(kToArray(quarks), baryon, lines, sink);
          },
          "quarks"_a, "baryon"_a, "lines"_a, "sink"_a);
}

}  // namespace

void bind_fields(nb::module_& module) {
  bind_lattice(module);
  bind_gauge_field(module);
  bind_spinor_field(module);
  bind_quark_fields(module);
  bind_contractions(module);
}

}  // namespace invert::python
