# Writes OUTPUT, which defines what sim/result/build_info.hpp declares. Provenance.cmake passes the arguments.
cmake_minimum_required(VERSION 3.25)

# Sets `variable` to what git printed, or to nothing if it failed.
function(ask_git variable)
  execute_process(COMMAND ${GIT} -C ${SOURCE} -c core.splitIndex=false ${ARGN}
    OUTPUT_VARIABLE text RESULT_VARIABLE status OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(text "")
  endif()
  set(${variable} "${text}" PARENT_SCOPE)
endfunction()

# The id that the files' tree would have if they were committed now. The index and the objects that this
# takes are private, so the repository is only read.
function(hash_working_tree variable)
  cmake_path(REPLACE_FILENAME OUTPUT git OUTPUT_VARIABLE scratch)
  ask_git(objects rev-parse --path-format=absolute --git-path objects)
  file(REMOVE_RECURSE ${scratch})
  file(MAKE_DIRECTORY ${scratch}/objects/info)
  file(WRITE ${scratch}/objects/info/alternates "${objects}\n")
  set(ENV{GIT_INDEX_FILE} ${scratch}/index)
  set(ENV{GIT_OBJECT_DIRECTORY} ${scratch}/objects)
  ask_git(ignored read-tree HEAD)
  ask_git(ignored add --update)
  ask_git(ignored add cmake kernels runtime sim soc workloads)  # new files count where the build finds them
  ask_git(tree write-tree)
  if(tree STREQUAL "")
    message(FATAL_ERROR "git could not hash the working tree of ${SOURCE}")
  endif()
  set(${variable} ${tree} PARENT_SCOPE)
endfunction()

set(commit "")
set(uncommitted_tree "")
set(stack "")
if(GIT AND EXISTS ${SOURCE}/.git)
  ask_git(commit rev-parse --verify HEAD)
endif()
if(NOT commit STREQUAL "")
  foreach(trunk origin/HEAD origin/main main)
    ask_git(trunk_commit rev-parse --verify ${trunk})
    if(NOT trunk_commit STREQUAL "")
      ask_git(stack rev-list --first-parent --reverse --max-count=200 --no-commit-header "--format=%H %s"
              ${trunk_commit}..HEAD)
      break()
    endif()
  endforeach()
  ask_git(committed_tree rev-parse HEAD^{tree})
  hash_working_tree(tree)
  if(NOT tree STREQUAL committed_tree)
    set(uncommitted_tree ${tree})
  endif()
endif()
# A subject may hold any character.
string(HEX "${stack}" stack)
string(REGEX REPLACE "(..)" "\\\\x\\1" stack "${stack}")

function(hash_sources variable)
  list(TRANSFORM ARGN PREPEND ${SOURCE}/)
  set(listing "")
  file(GLOB_RECURSE names RELATIVE ${SOURCE} ${ARGN})
  foreach(name IN LISTS names)
    file(SHA256 ${SOURCE}/${name} hash)
    string(APPEND listing "${hash}  ${name}\n")
  endforeach()
  string(SHA256 hash "${listing}")
  set(${variable} ${hash} PARENT_SCOPE)
endfunction()

# What decides cycles and joules, whichever kernels run; and what else decides an entry of the launch cache.
hash_sources(simulator soc/*pp probes/hardware/energy.tsv)
hash_sources(launcher runtime/device.* runtime/launch/* runtime/os/* sim/check/* sim/instrument/* sim/profile/*)

file(CONFIGURE OUTPUT ${OUTPUT} @ONLY CONTENT [[
#include "sim/result/build_info.hpp"

const etsim::sim::BuildInfo etsim::sim::kBuildInfo{
    "@commit@", "@uncommitted_tree@", "@stack@", "@COMPILER@", "@KERNEL_COMPILER@", "@simulator@", "@launcher@"};
]])
