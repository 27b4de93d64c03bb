// Repeats a check on every instruction set that the host's SIMD was built for and this machine can run.
#pragma once

#include <gtest/gtest.h>
#include <hwy/targets.h>

namespace etsim::test {

template <class Check>
void on_every_instruction_set(Check check) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    check();
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace etsim::test
