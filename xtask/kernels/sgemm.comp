#version 450
#extension GL_EXT_control_flow_attributes : require
// C = A * B, row-major. A workgroup computes 128x128 from slices 8 deep, and each lane keeps 8x8 in registers.
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer A { vec4 a[]; };
layout(binding = 1) readonly buffer B { vec4 b[]; };
layout(binding = 2) writeonly buffer C { vec4 c[]; };
layout(push_constant) uniform Push { uint n; uint depth; };
shared vec4 slice_a[8][32];
shared vec4 slice_b[8][32];

void main() {
    uint lane = gl_LocalInvocationID.x, x = lane % 16, y = lane / 16;
    uint row = gl_WorkGroupID.y * 128, column = gl_WorkGroupID.x * 32;
    vec4 sums[8][2];
    [[unroll]] for (uint i = 0; i < 8; i++) sums[i] = vec4[](vec4(0), vec4(0));

    for (uint start = 0; start < depth; start += 8) {
        vec4 from_a = a[((row + lane / 2) * depth + start) / 4 + lane % 2];
        slice_b[lane / 32][lane % 32] = b[(start + lane / 32) * (n / 4) + column + lane % 32];
        [[unroll]] for (uint k = 0; k < 4; k++) slice_a[lane % 2 * 4 + k][lane / 8][lane / 2 % 4] = from_a[k];
        barrier();
        [[unroll]] for (uint k = 0; k < 8; k++) {
            vec4 left[2] = vec4[](slice_a[k][y], slice_a[k][y + 16]);
            vec4 right[2] = vec4[](slice_b[k][x], slice_b[k][x + 16]);
            [[unroll]] for (uint i = 0; i < 8; i++) {
                sums[i][0] += left[i / 4][i % 4] * right[0];
                sums[i][1] += left[i / 4][i % 4] * right[1];
            }
        }
        barrier();
    }
    [[unroll]] for (uint i = 0; i < 8; i++) {
        uint at = (row + i / 4 * 64 + y * 4 + i % 4) * (n / 4) + column + x;
        c[at] = sums[i][0];
        c[at + 16] = sums[i][1];
    }
}
