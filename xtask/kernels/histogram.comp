#version 450
// Counts bytes with atomics in shared memory, then adds each workgroup's counts to the total.
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer In { uint words[]; };
layout(binding = 1) buffer Out { uint counts[256]; };
layout(push_constant) uniform Push { uint n; };
shared uint bins[256];

void main() {
    uint lane = gl_LocalInvocationID.x;
    bins[lane] = 0;
    barrier();
    for (uint i = gl_GlobalInvocationID.x; i < n; i += gl_NumWorkGroups.x * 256) {
        uint word = words[i];
        for (int shift = 0; shift < 32; shift += 8) atomicAdd(bins[(word >> shift) & 255], 1);
    }
    barrier();
    atomicAdd(counts[lane], bins[lane]);
}
