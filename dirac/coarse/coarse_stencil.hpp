// The hopping term of a coarse operator across all ranks, as one BlockProduct under the stencil schedule:
//
//   (Y psi)(x) = sum over the eight faces of  Y_face(x) psi(x + face)
//
// Per site and right-hand side: 64 n^2 flops for n components. The 32 n^2 bytes of its links serve all right-hand
// sides. Collective throughout.
#pragma once

#include "dirac/coarse/coarse_lattice.hpp"
#include "lattice/stencil/schedule.hpp"

namespace invert {

class CoarseStencil {
 public:
  // Writes the sites of `subset`.
  CoarseStencil(const CoarseLattice& lattice, int subset, int component_count, int rhs_count);

  struct Arguments {
    BlockArray even;  // psi; an absent parity is zero
    BlockArray odd;
    BlockArray out;  // = weight Y psi + addends
    float weight = 1;
    std::array<Addend, 2> addends;
    const TermSource* terms = nullptr;  // from select_terms(); all if null
  };

  // `links` has eight matrices side by side for each site of the lattice.
  void apply(const BlockMatrices& links, const Arguments& arguments);

  // The terms for which is_selected(local coordinates, face) holds.
  Buffer select_terms(const std::function<bool(const Coord&, int)>& is_selected) const;

 private:
  TermSource make_local_source(int site) const;
  // Lists the sites to be sent across `face`, and points the terms that cross it to the halo.
  void connect_face(int face, std::vector<TermSource>& sent);

  const CoarseLattice& lattice_;
  int subset_;
  int first_site_;
  BlockMatrices::Shape shape_;
  std::vector<TermSource> terms_;
  std::array<int, kFaces + 1> sent_starts_{};
  StencilSites sites_;
  Buffer device_terms_;
  Buffer sent_;
  Buffer interior_;
  Buffer boundary_;
  std::unique_ptr<StencilSchedule> schedule_;
};

}  // namespace invert
