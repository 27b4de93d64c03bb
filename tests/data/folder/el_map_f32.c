#include "operations.h"

int entry_point(const struct tensor* arguments) {
  if (is_first_hart()) element_map(arguments);
  return 0;
}
