#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
// The inclusive prefix sum of each block of 1,024 words.
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer In { uvec4 values[]; };
layout(binding = 1) writeonly buffer Out { uvec4 sums[]; };
shared uint totals[64];

void main() {
    uvec4 own = values[gl_GlobalInvocationID.x];
    own.y += own.x;
    own.z += own.y;
    own.w += own.z;
    uint before = subgroupExclusiveAdd(own.w);
    if (gl_SubgroupInvocationID == gl_SubgroupSize - 1) totals[gl_SubgroupID] = before + own.w;
    barrier();
    if (gl_SubgroupID == 0) {
        uint lane = gl_SubgroupInvocationID;
        totals[lane] = subgroupExclusiveAdd(lane < gl_NumSubgroups ? totals[lane] : 0);
    }
    barrier();
    sums[gl_GlobalInvocationID.x] = own + before + totals[gl_SubgroupID];
}
