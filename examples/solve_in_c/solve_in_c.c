// Solves for a point source on this program's own links and process grid:   mpirun -n 2 solve_in_c
#include <complex.h>
#include <invert.h>
#include <stdio.h>
#include <stdlib.h>

static void check_status(invert_status status) {
  if (status == INVERT_SUCCESS) return;
  fprintf(stderr, "solve_in_c: %s\n", invert_get_error_message());
  MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char** argv) {
  int rank = 0;
  int rank_count = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
  const int extent[4] = {4, 4, 4, 8};
  const int grid[4] = {1, 1, 1, rank_count};
  const int position[4] = {0, 0, 0, rank};
  invert_lattice* lattice = nullptr;
  check_status(invert_create_lattice(MPI_COMM_WORLD, extent, grid, position, nullptr, &lattice));

  const size_t site_count = (size_t)extent[0] * extent[1] * extent[2] * extent[3] / rank_count;
  double complex(*links)[3][3] = calloc(4 * site_count, sizeof *links);  // [t][z][y][x][direction]
  double complex* source = calloc(12 * site_count, sizeof *source);      // [t][z][y][x][spin][colour]
  double complex* solution = calloc(12 * site_count, sizeof *solution);
  if (links == nullptr || source == nullptr || solution == nullptr) abort();
  for (size_t link = 0; link < 4 * site_count; ++link) links[link][0][0] = links[link][1][1] = links[link][2][2] = 1;
  if (rank == 0) source[0] = 1;

  invert_gauge* gauge = nullptr;
  invert_parameters* parameters = nullptr;
  invert_solver* solver = nullptr;
  invert_report report = {};
  check_status(invert_create_gauge(lattice, (const double*)links, &gauge));
  check_status(invert_create_parameters(&parameters));
  check_status(invert_set_number(parameters, "mass", 0.1));
  check_status(invert_set_number(parameters, "tol", 1e-12));
  check_status(invert_create_solver(gauge, parameters, &solver));
  check_status(invert_solve(solver, 1, (const double*)source, (double*)solution, &report));
  if (rank == 0)
    printf("iterations %d residual %.3e x(0) %.12f\n", report.iterations, report.residual, creal(solution[0]));

  invert_destroy_solver(solver);
  invert_destroy_parameters(parameters);
  invert_destroy_gauge(gauge);
  invert_destroy_lattice(lattice);
  free(solution);
  free(source);
  free(links);
  return MPI_Finalize();
}
