// The atomic files of invert.run_tasks.
#include <numeric>

#include "api/python/module.hpp"
#include "io/atomic_file.hpp"
#include "io/result_file.hpp"

namespace invert::python {
namespace {

template <class T>
using HostArray = nb::ndarray<const T, nb::c_contig, nb::device::cpu>;

struct ResultBuilder {
  template <class T>
  void add_array(const std::string& name, const hdf5::Shape& shape, const HostArray<T>& values) {
    if (std::reduce(shape.begin(), shape.end(), hsize_t{1}, std::multiplies()) != values.size())
      throw UsageError("`shape` does not match `values`");
    data.arrays[name] = {shape, std::vector(values.data(), values.data() + values.size())};
  }

  // Collective. Writes the data of rank 0, and keeps a file that another job has committed meanwhile.
  void write(const api::Context& context, const std::string& path) const {
    const Communicator& ranks = api::Access::get(context).ranks;
    try {
      write_result(path, data, {}, {}, ranks);
    } catch (const CollectiveError&) {
      if (ranks.all(!ranks.is_root() || !std::filesystem::exists(path))) throw;
    }
    if (ranks.is_root()) remove_temporary_files(path);
  }

  ResultData data;
};

void write_text(const std::string& path, const std::string& text, bool overwrites) {
  const AtomicFile file(path);
  file.write(text);
  overwrites ? file.commit_overwrite() : file.commit_exclusive();
}

}  // namespace

void bind_results(nb::module_& module) {
  nb::class_<ResultBuilder>(module, "ResultBuilder")
      .def(nb::init<>())
      .def(
          "add_text",
          [](ResultBuilder& builder, const std::string& name, const std::string& text) {
            builder.data.attributes[name] = text;
          },
          "name"_a, "text"_a)
      .def("add_integers", &ResultBuilder::add_array<std::int64_t>, "name"_a, "shape"_a, "values"_a)
      .def("add_reals", &ResultBuilder::add_array<double>, "name"_a, "shape"_a, "values"_a)
      .def("add_complexes", &ResultBuilder::add_array<std::complex<double>>, "name"_a, "shape"_a, "values"_a)
      .def("write", &ResultBuilder::write, "context"_a, "path"_a);
  module.def("write_text", write_text, "path"_a, "text"_a, "overwrites"_a)
      .def(
          "check_writable", [](const std::string& path) { AtomicFile(path).check_hard_links(); }, "path"_a)
      .def(
          "read_result_text",
          [](const std::string& path, const std::string& name) { return ResultFile(path).read_text(name.c_str()); },
          "path"_a, "name"_a);
}

}  // namespace invert::python
