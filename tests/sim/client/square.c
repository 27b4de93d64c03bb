int entry_point(long** params, void* env) {
  long hart;
  __asm__("csrr %0, hartid" : "=r"(hart));
  long* number = *params;
  if (hart == 0) *number *= *number;
  return 0;
}
