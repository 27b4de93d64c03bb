// An ADD of dense rows, with the parameters of the back end's el_map_f32. Each hart takes whole lines.
enum { kNe = 16, kData = 248, kTensorBytes = 336, kLine = 16, kHarts = 2048 };

static float* data_of(char* params, int tensor) { return *(float**)(params + tensor * kTensorBytes + kData); }

int entry_point(char* params, void* env) {
  long hart;
  __asm__("csrr %0, hartid" : "=r"(hart));
  const long* ne = (const long*)(params + kNe);
  const float* a = data_of(params, 0);
  const float* b = data_of(params, 1);
  float* sum = data_of(params, 2);
  for (long line = hart * kLine; line < ne[0] * ne[1]; line += kHarts * kLine) {
    for (long i = line; i < line + kLine; ++i) sum[i] = a[i] + b[i];
  }
  for (int i = 0; i < IDLE_TURNS; ++i) __asm__ volatile("nop");
  return 0;
}
