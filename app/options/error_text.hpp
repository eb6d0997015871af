// Rewrites the library's messages, which name parameters in backquotes, in terms of the program's flags.
#pragma once

#include <array>
#include <exception>
#include <string>
#include <string_view>
#include <utility>

namespace invert {

inline std::string translate_parameter_names(std::string message) {
  constexpr auto kFlagNames =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"`global`", "--lattice"},
                                                                    {"`local`", "--dim"},
                                                                    {"`grid`", "--gridsize"},
                                                                    {"`time_boundary`", "--fermion-t-boundary"},
                                                                    {"`boundary_cf`", "--boundary-cf"},
                                                                    {"`anisotropy`", "--anisotropy"},
                                                                    {"`nu`", "--nu"},
                                                                    {"`max_sweeps`", "--gauge-fix-sweeps"},
                                                                    {"`link_reals`", "--recon"},
                                                                    {"`batch_size`", "--nsrc-tile"},
                                                                    {"`method`", "--inv-type"},
                                                                    {"`level_count`", "--mg-levels"},
                                                                    {"`blocks`", "--mg-block-size"},
                                                                    {"`vector_counts`", "--mg-nvec"},
                                                                    {"`vector_bits`", "--simd-bits"},
                                                                    {"`device`", "--device"},
                                                                    {"`gpu_buffers`", "--gdr"},
                                                                    {"`ignore_checksum`", "--ignore-gauge-checksum"}});
  for (const auto& [parameter, flag] : kFlagNames) {
    while (message.contains(parameter)) message.replace(message.find(parameter), parameter.size(), flag);
  }
  return message;
}

inline std::string describe_error(const std::exception& error) { return translate_parameter_names(error.what()); }

}  // namespace invert
