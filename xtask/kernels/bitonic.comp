#version 450
// Sorts each block of 1,024 keys in shared memory.
layout(local_size_x = 512) in;
layout(binding = 0) readonly buffer In { uint unsorted[]; };
layout(binding = 1) writeonly buffer Out { uint sorted[]; };
shared uint keys[1024];

void main() {
    uint lane = gl_LocalInvocationID.x, start = gl_WorkGroupID.x * 1024;
    keys[lane] = unsorted[start + lane];
    keys[lane + 512] = unsorted[start + lane + 512];
    for (uint size = 2; size <= 1024; size *= 2) {
        for (uint stride = size / 2; stride > 0; stride /= 2) {
            barrier();
            uint low = 2 * lane - (lane & (stride - 1));
            uint a = keys[low], b = keys[low + stride];
            if ((a > b) == ((low & size) == 0)) {
                keys[low] = b;
                keys[low + stride] = a;
            }
        }
    }
    barrier();
    sorted[start + lane] = keys[lane];
    sorted[start + lane + 512] = keys[lane + 512];
}
