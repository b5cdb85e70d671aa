#version 450
// A 15x15 filter over a tile in shared memory. The input has a border of 14.
const uint TAPS = 15, SIDE = 32 + TAPS - 1;
layout(local_size_x = 32, local_size_y = 8) in;
layout(binding = 0) readonly buffer In { float image[]; };
layout(binding = 1) readonly buffer Filter { float taps[]; };
layout(binding = 2) writeonly buffer Out { float filtered[]; };
layout(push_constant) uniform Push { uint n; };
shared float tile[SIDE][SIDE];
shared float weights[TAPS * TAPS];

void main() {
    uvec2 lane = gl_LocalInvocationID.xy, corner = gl_WorkGroupID.xy * 32;
    for (uint i = gl_LocalInvocationIndex; i < SIDE * SIDE; i += 256) {
        tile[i / SIDE][i % SIDE] = image[(corner.y + i / SIDE) * (n + TAPS - 1) + corner.x + i % SIDE];
    }
    if (gl_LocalInvocationIndex < TAPS * TAPS) weights[gl_LocalInvocationIndex] = taps[gl_LocalInvocationIndex];
    barrier();
    float sums[4] = float[](0, 0, 0, 0);
    for (uint x = 0; x < TAPS; x++) {
        for (uint y = 0; y < TAPS; y++) {
            for (uint i = 0; i < 4; i++) sums[i] += weights[y * TAPS + x] * tile[lane.y * 4 + i + y][lane.x + x];
        }
    }
    for (uint i = 0; i < 4; i++) filtered[(corner.y + lane.y * 4 + i) * n + corner.x + lane.x] = sums[i];
}
