// Solves the Wilson-clover equation for a point source:   mpirun -n 2 solve_source GAUGE_FILE
#include <cstdio>

#include "api/invert.hpp"

bool solve_point_source(const char* gauge_path) {
  const invert::api::GaugeField gauge = invert::api::load_gauge(invert::api::Context(), gauge_path);
  const invert::api::Lattice& lattice = gauge.get_lattice();
  const bool owns_origin = lattice.get_origin() == invert::Coord{};
  // This rank's block, indexed [t][z][y][x][spin][colour].
  std::vector<std::complex<double>> source(12 * invert::compute_volume(lattice.get_decomposition().local));
  std::vector<std::complex<double>> solution(source.size());
  if (owns_origin) source[0] = 1;
  const invert::SolveReport report = invert::api::Solver(gauge, {.kappa = 0.12, .csw = 1.0}).solve(source, solution);
  double norm2 = 0;
  for (const std::complex<double>& value : solution) norm2 += std::norm(value);
  MPI_Allreduce(MPI_IN_PLACE, &norm2, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  const invert::RhsReport& rhs = report.rhs[0];
  if (owns_origin)
    std::printf("iterations %d residual %.3e norm %.12e\n", rhs.iterations, rhs.true_residual, std::sqrt(norm2));
  return report.is_converged();
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  if (argc != 2) std::fputs("usage: solve_source GAUGE_FILE\n", stderr);
  const bool is_converged = argc == 2 && solve_point_source(argv[1]);
  MPI_Finalize();
  return is_converged ? 0 : 1;
}
