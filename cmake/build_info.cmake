# Run at every build: writes the version, commit, targets and back ends to OUTPUT, if they have changed.
set(commit "")
if(EXISTS ${SOURCE}/.git)
  execute_process(COMMAND git describe --always --dirty --exclude=* WORKING_DIRECTORY ${SOURCE}
    OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(commit)
  set(commit " (commit ${commit})")
endif()
file(CONFIGURE OUTPUT ${OUTPUT} CONTENT [[
#define INVERT_VERSION "@VERSION@"
#define INVERT_COMMIT "@commit@"
#define INVERT_TARGETS "@TARGETS@"
#define INVERT_BACK_ENDS "@BACK_ENDS@"
]])
