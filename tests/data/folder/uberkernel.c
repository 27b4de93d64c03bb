#include "operations.h"

struct entry {
  uint16_t kernel, flags;
  uint32_t offset, size;
};

struct list {
  uint32_t count, stride;
  const char* entries;
  const char* arguments;
};

int entry_point(const struct list* list) {
  for (uint32_t i = 0; is_first_hart() && i < list->count; ++i) {
    const struct entry* entry = (const struct entry*)(list->entries + i * list->stride);
    const struct tensor* arguments = (const struct tensor*)(list->arguments + entry->offset);
    if (entry->offset % 64 != 0) return -1;
    if (entry->kernel == 5 && entry->size == 1008) {
      element_map(arguments);
    } else if (entry->kernel == 15 && entry->size == 1344) {
      product(arguments);
    } else {
      return -1;
    }
  }
  return 0;
}
