#version 460
#extension GL_GOOGLE_include_directive : require
#include "launch.glsl"

void main() {
  int i = int(gl_GlobalInvocationID.x), row = i / n, column = i % n;
  if (row >= n) return;
  float sum = 0;
  for (int k = 0; k < n; k++) sum += a.at[row * n + k] * b.at[k * n + column];
  result.at[i] = sum;
}
