// The result of one configuration and source, with all its masses. docs/results.md describes the file.
#pragma once

#include <map>
#include <variant>

#include "io/field_file.hpp"

namespace invert {

using Attribute = std::variant<std::int64_t, double, std::string, std::vector<std::int64_t>, std::vector<double>,
                               std::vector<std::string>>;

struct Array {
  hdf5::Shape shape;
  std::variant<std::vector<std::int64_t>, std::vector<double>, std::vector<std::complex<double>>> values;
};

struct ResultData {
  std::map<std::string, Attribute> attributes;
  std::map<std::string, Array> arrays;
};

// Writes `propagators[n]`, which belongs to `kappas[n]`, as /propagators/n. Commits `path` atomically, and never
// overwrites it. Collective; throws a CollectiveError.
void write_result(const std::string& path, const ResultData& data, std::span<const TimeSliceReader> propagators,
                  std::span<const double> kappas, const Geometry& geometry, const Communicator& ranks);

// Reads attributes and datasets of a result file. Throws if they are missing or corrupted.
class ResultFile {
 public:
  explicit ResultFile(const std::string& path);

  std::string read_text(const char* attribute) const;
  std::int64_t read_integer(const char* attribute) const;
  double read_real(const char* attribute) const;
  bool has_attribute(const char* attribute) const { return H5Aexists(file_, attribute) > 0; }
  bool has_dataset(const char* name) const { return H5Lexists(file_, name, H5P_DEFAULT) > 0; }
  // Reads every attribute and the layout of every dataset: all that can crash or hang the library.
  void read_metadata() const;
  // Returns the element count.
  std::size_t get_dataset_size(const std::string& name) const;
  // T is std::int64_t, double or std::complex<double>. Verifies the checksum, and the element count `size`.
  template <class T>
  std::vector<T> read_array(const char* name, std::size_t size) const;

 private:
  std::unique_lock<std::recursive_mutex> lock_ = hdf5::lock();
  hdf5::Handle file_;
};

}  // namespace invert
