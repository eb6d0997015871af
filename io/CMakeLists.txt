add_library(invert_io STATIC
  atomic_file.cpp blocks.cpp checksum.cpp field_file.cpp hdf5.cpp hdf5_arrays.cpp hdf5_chunks.cpp
  propagator_file.cpp raw_file.cpp result_file.cpp
  striped_writer.cpp gauge/encoding.cpp gauge/format.cpp gauge/hdf5_layouts.cpp gauge/hirep.cpp gauge/lime.cpp
  gauge/milc.cpp gauge/nersc.cpp gauge/openqcd.cpp gauge/plain_file.cpp gauge/reader.cpp gauge/writer.cpp)
target_link_libraries(invert_io PUBLIC invert_dirac HDF5::HDF5 PRIVATE ZLIB::ZLIB)
