/* The C interface of invert: solves the Wilson(-clover) equation M x = b on the caller's arrays and communicator.
 * docs/c.md lists the parameters.
 *
 * MPI must be initialised. Calls that take a lattice, a gauge field or a solver are collective over the lattice's
 * communicator, and need the same arguments on all ranks, apart from `position` and the contents of arrays. Destroy
 * them before MPI_Finalize, in any order that is the same on all ranks. Use them from one thread at a time.
 *
 * Coordinates are in the order x y z t. An array holds this rank's block as pairs of doubles, real part first, with its
 * last index fastest. A function that creates a handle sets it to NULL on failure. */
#ifndef INVERT_H
#define INVERT_H

#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum invert_status {
  INVERT_SUCCESS = 0,
  /* All ranks of a collective call return these three, and can continue. */
  INVERT_ERROR_ARGUMENT = 1,
  INVERT_ERROR_FAILED = 2, /* such as an invalid file, link or source */
  INVERT_ERROR_NOT_CONVERGED = 3,
  /* On this rank alone, such as a NULL handle or a lack of memory. Other ranks may be waiting: abort the job. */
  INVERT_ERROR_LOCAL = 4
} invert_status;

typedef struct invert_parameters invert_parameters;
typedef struct invert_lattice invert_lattice;
typedef struct invert_gauge invert_gauge;
typedef struct invert_solver invert_solver;

typedef struct invert_report {
  int iterations;  /* summed over the right-hand sides */
  double residual; /* the largest true |b - M x| / |b| */
} invert_report;

/* The message of the calling thread's last failure. It is valid until the next one. */
const char* invert_get_error_message(void);

/* Named values, from which each of the functions below copies those that concern it; NULL selects the defaults. A
 * failure leaves the set unchanged. These calls are local. */
invert_status invert_create_parameters(invert_parameters** parameters);
invert_status invert_set_number(invert_parameters* parameters, const char* name, double value);
invert_status invert_set_numbers(invert_parameters* parameters, const char* name, int count, const double* values);
invert_status invert_set_string(invert_parameters* parameters, const char* name, const char* value);
void invert_destroy_parameters(invert_parameters* parameters);

/* Divides a lattice of `extent` among the ranks of `communicator`, which is duplicated. `grid` counts the ranks in each
 * direction, or is NULL for the least surface. `position` is this rank's coordinates in `grid`, or NULL to have it
 * chosen. */
invert_status invert_create_lattice(MPI_Comm communicator, const int extent[4], const int grid[4],
                                    const int position[4], const invert_parameters* parameters,
                                    invert_lattice** lattice);
/* The global coordinates of this rank's first site, and the extent of its block. Local. */
invert_status invert_get_block(const invert_lattice* lattice, int origin[4], int extent[4]);
void invert_destroy_lattice(invert_lattice* lattice);

/* `links` is in host memory, indexed [t][z][y][x][direction][row][column], without any boundary sign. It is copied. */
invert_status invert_create_gauge(const invert_lattice* lattice, const double* links, invert_gauge** gauge);
invert_status invert_load_gauge(const invert_lattice* lattice, const char* path, const invert_parameters* parameters,
                                invert_gauge** gauge);
/* Replaces the links. Solvers on `gauge` follow the change. */
invert_status invert_set_links(invert_gauge* gauge, const double* links);
/* `smearing` is a specification such as "stout:0.125:1". */
invert_status invert_smear_gauge(const invert_gauge* gauge, const char* smearing, invert_gauge** smeared);
/* Transforms the links in place, to the gauge "gauge_fix" of `parameters`. A failure leaves them unchanged. */
invert_status invert_fix_gauge(invert_gauge* gauge, const invert_parameters* parameters);
/* Copies the links to an array like that of invert_create_gauge. */
invert_status invert_get_links(const invert_gauge* gauge, double* links);
invert_status invert_measure_plaquette(const invert_gauge* gauge, double* plaquette);
void invert_destroy_gauge(invert_gauge* gauge);

/* `parameters` must hold "mass" or "kappa". The solver keeps its workspace and any multigrid set-up between solves. */
invert_status invert_create_solver(const invert_gauge* gauge, const invert_parameters* parameters,
                                   invert_solver** solver);
/* Sets the mass and the twisted mass `mu` of the following calls, which keep any multigrid set-up. */
invert_status invert_set_mass(invert_solver* solver, double mass, double mu);
/* The arrays of these two are indexed [rhs][t][z][y][x][spin][colour], in the DeGrand-Rossi basis. On a GPU each may be
 * in device memory, once all work on it has completed. The result is complete on return. `report` may be NULL; it and
 * `solution` are also written with INVERT_ERROR_NOT_CONVERGED. */
invert_status invert_solve(invert_solver* solver, int rhs_count, const double* source, double* solution,
                           invert_report* report);
invert_status invert_apply(invert_solver* solver, int rhs_count, const double* input, double* output);
void invert_destroy_solver(invert_solver* solver);

#ifdef __cplusplus
}
#endif

#endif
