#include "io/gauge/format.hpp"

#include "io/hdf5.hpp"

namespace invert {

std::unique_ptr<GaugeFile> open_gauge_file(const std::string& path, const std::optional<Coord>& global) {
  using namespace std::string_view_literals;
  const auto file = std::make_shared<const RawFile>(path);
  const std::string magic = file->read_string(0, 16);
  if (magic.empty()) throw std::runtime_error("empty file");
  if (magic.starts_with("BEGIN_HEADER")) return open_nersc(file);
  if (magic.starts_with("\x45\x67\x89\xab")) return open_lime(file, global);
  if (magic.starts_with("\0\0\x4e\x87"sv)) return open_milc(file, std::endian::big);
  if (magic.starts_with("\x87\x4e\0\0"sv)) return open_milc(file, std::endian::little);
  if (magic.starts_with("\0\0\xe7\xda"sv) || magic.starts_with("\xda\xe7\0\0"sv))
    throw std::runtime_error("unsupported format of MILC versions 1 to 4; save the field again with MILC");
  if (magic.starts_with("\x1f\x8b"))
    throw std::runtime_error("unsupported gzip compression; decompress the file first");
  if (auto gauge_file = open_hirep(file)) return gauge_file;
  if (auto gauge_file = open_openqcd(file, global)) return gauge_file;
  if (hdf5::is_hdf5(path)) return open_hdf5(path);
  throw std::runtime_error("unknown format: not an HDF5, ILDG, SciDAC, NERSC, MILC, openQCD, DDalphaAMG or HiRep file");
}

}  // namespace invert
