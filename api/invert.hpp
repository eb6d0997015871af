// The whole public interface of the library. docs/library.md introduces it.
#pragma once

#include "api/context.hpp"
#include "api/contractions.hpp"
#include "api/gauge_field.hpp"
#include "api/memory_plan.hpp"
#include "api/propagator.hpp"
#include "api/quark_fields.hpp"
#include "api/solver.hpp"
#include "api/spinor_field.hpp"
#include "api/wilson_operator.hpp"
