#include "solver/krylov/vector_space.hpp"

#include <fmt/format.h>

#include "solver/krylov/vector_space_kernels.hpp"

namespace invert {
namespace {

int count_rhs(const Field& vector) { return vector.get_rhs_count(); }
int count_rhs(const BlockMatrices& vector) { return vector.get_shape().columns; }

int count_items(const Field& vector) { return vector.get_site_count(); }
int count_items(const BlockMatrices& vector) {
  return vector.get_shape().block_count * (vector.get_shape().rows / BlockVectorKernel::kItemSize);
}

template <class Vector>
Terms make_terms(std::span<const Vector* const> vectors, const Buffer& coefficients) {
  Terms terms{.count = static_cast<int>(vectors.size()), .coefficients = get_data_as<Complex<double>>(coefficients)};
  std::ranges::transform(vectors, terms.data.begin(), [](const Vector* vector) { return vector->get_view().data; });
  return terms;
}

}  // namespace

template <class Vector>
VectorSpace<Vector>::VectorSpace(const Vector& prototype, int max_term_count, bool is_replicated)
    : context_(prototype.get_context()),
      rhs_count_(count_rhs(prototype)),
      item_count_(count_items(prototype)),
      is_replicated_(is_replicated),
      coefficients_(context_.allocate(sizeof(Complex<double>) * rhs_count_ * kMaxTermCount)),
      norms_(context_, item_count_, rhs_count_) {
  if (max_term_count > kMaxTermCount)
    throw std::invalid_argument(fmt::format("max_term_count {} exceeds {}", max_term_count, kMaxTermCount));
  for (int count = 1; count <= max_term_count; ++count)
    products_.emplace_back(context_, item_count_, rhs_count_ * count, 2);
}

template <class Vector>
std::vector<double> VectorSpace<Vector>::read_totals(Reduction& sums) const {
  return is_replicated_ ? sums.read_local_totals() : sums.read_global_totals();
}

template <class Vector>
auto VectorSpace<Vector>::compute_inner_products(Vectors x, const Vector& y) -> Coefficients {
  Reduction& sums = products_.at(x.size() - 1);
  const Terms terms = make_terms(x, {});
  if constexpr (std::is_same_v<Vector, Field>) {
    y.get_descriptor().dispatch_parts([&]<int Size>(PartLayout<Size> parts) {
      sums.add(FieldInnerProducts<Size>{{parts, y.get_precision()}, terms, y.get_view()}, item_count_);
    });
  } else {
    sums.add(BlockInnerProducts{{y.get_view(), terms}}, item_count_);
  }
  const std::vector<double> totals = read_totals(sums);
  Coefficients products(totals.size() / 2);
  for (std::size_t i = 0; i < products.size(); ++i) products[i] = {totals[2 * i], totals[2 * i + 1]};
  return products;
}

template <class Vector>
std::vector<double> VectorSpace<Vector>::compute_norm2(const Vector& x) {
  std::vector<double> norm2;
  for (const std::complex<double> product : compute_inner_products(std::array{&x}, x)) norm2.push_back(product.real());
  return norm2;
}

template <class Vector>
void VectorSpace<Vector>::launch(Vector& out, bool accumulates, Vectors x, const Coefficients& c, Reduction* sums) {
  // A copy from pageable memory has read its source when it returns.
  context_.copy(coefficients_.get(), c.data(), std::span(c).size_bytes());
  const Terms terms = make_terms(x, coefficients_);
  const auto run = [&](const auto& kernel) {
    sums != nullptr ? sums->add(kernel, item_count_) : context_.run(kernel, item_count_, rhs_count_);
  };
  if constexpr (std::is_same_v<Vector, Field>) {
    out.get_descriptor().dispatch_parts([&]<int Size>(PartLayout<Size> parts) {
      run(CombineFields<Size>{parts, out.get_precision(), x[0]->get_precision(), terms, x[0]->get_view().rhs_bytes,
                              out.get_view(), accumulates});
    });
  } else {
    run(CombineBlocks{{out.get_view(), terms}, accumulates});
  }
}

template <class Vector>
std::vector<double> VectorSpace<Vector>::update_and_compute_norm2(Vector& out, Vectors x, const Coefficients& c) {
  launch(out, true, x, c, &norms_);
  return read_totals(norms_);
}

template class VectorSpace<Field>;
template class VectorSpace<BlockMatrices>;

}  // namespace invert
