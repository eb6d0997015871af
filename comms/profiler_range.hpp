// Marks a solve for external profilers, with MPI_Pcontrol and an NVTX range.
#pragma once

namespace invert {

class ProfilerRange {
 public:
  ProfilerRange();
  ProfilerRange(const ProfilerRange&) = delete;
  ProfilerRange& operator=(const ProfilerRange&) = delete;
  ~ProfilerRange();
};

}  // namespace invert
