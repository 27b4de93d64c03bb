// The device library's string functions. A kernel may bring its own.
#include "etsoc/common/utils.h"

typedef uint64_t __attribute__((may_alias)) Word;

__attribute__((weak)) void* et_memset(void* place, int value, size_t bytes) {
  unsigned char* at = place;
  for (; bytes != 0 && (uintptr_t)at % sizeof(Word) != 0; --bytes) *at++ = (unsigned char)value;
  const Word repeated = (unsigned char)value * (UINT64_MAX / UINT8_MAX);
  for (; bytes >= sizeof(Word); bytes -= sizeof(Word), at += sizeof(Word)) *(Word*)at = repeated;
  for (; bytes != 0; --bytes) *at++ = (unsigned char)value;
  return place;
}

__attribute__((weak)) void* et_memcpy(void* to, const void* from, size_t bytes) {
  size_t done = 0;
  if (((uintptr_t)to | (uintptr_t)from) % sizeof(Word) == 0) {
    for (; bytes - done >= sizeof(Word); done += sizeof(Word))
      *(Word*)((char*)to + done) = *(const Word*)((const char*)from + done);
  }
  for (; done < bytes; ++done) ((char*)to)[done] = ((const char*)from)[done];
  return to;
}

__attribute__((weak)) int et_memcmp(const void* first, const void* second, size_t bytes) {
  for (size_t at = 0; at < bytes; ++at) {
    const int difference = ((const unsigned char*)first)[at] - ((const unsigned char*)second)[at];
    if (difference != 0) return difference;
  }
  return 0;
}

__attribute__((weak)) size_t et_strlen(const char* text) {
  size_t length = 0;
  while (text[length] != 0) ++length;
  return length;
}
