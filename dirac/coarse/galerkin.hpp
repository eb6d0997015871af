// The Galerkin product: the coarse matrix P^+ M P of a finer matrix M, for a Transfer P. Terms that stay within an
// aggregate go to its diagonal, and those that cross a face to the link of that face. The shift of a coarse M is left
// out, since P^+ P = 1 passes it on unchanged. Collective throughout.
#pragma once

#include "dirac/coarse/coarse_matrix.hpp"
#include "dirac/coarse/transfer.hpp"
#include "dirac/wilson/wilson_matrix.hpp"

namespace invert {

// With the links of `fine` in `format`.
void compute_galerkin_product(CoarseMatrix& coarse, WilsonMatrix& fine, LinkFormat format, const Transfer& transfer);
void compute_galerkin_product(CoarseMatrix& coarse, const CoarseMatrix& fine, const Transfer& transfer);

}  // namespace invert
