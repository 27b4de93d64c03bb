// Turns a kernel into the host's code, a stretch at a time, as harts reach it. Results, and the places where
// turns end, are the interpreter's.
#pragma once

#include <memory>

#include "soc/isa/program.hpp"
#include "soc/untimed/turn.hpp"

namespace etsim::soc::untimed {

class Translator {
 public:
  virtual ~Translator() = default;

  // From any thread. True if it has stopped at an instruction for the interpreter, and false if the turn is
  // over.
  virtual bool run(Turn& turn) = 0;
};

// Null on a host without AVX2. The program must outlast it.
std::unique_ptr<Translator> make_translator(const isa::Program& program);

}  // namespace etsim::soc::untimed
