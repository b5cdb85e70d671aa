#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
// Each workgroup sums one chunk: in registers, then in each subgroup, then through shared memory.
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer In { vec4 values[]; };
layout(binding = 1) writeonly buffer Out { float sums[]; };
layout(push_constant) uniform Push { uint chunk; };
shared float partial[64];

void main() {
    vec4 sum = vec4(0);
    for (uint i = gl_LocalInvocationID.x; i < chunk; i += 256) sum += values[gl_WorkGroupID.x * chunk + i];
    float total = subgroupAdd(sum.x + sum.y + sum.z + sum.w);
    if (subgroupElect()) partial[gl_SubgroupID] = total;
    barrier();
    if (gl_SubgroupID == 0) {
        total = subgroupAdd(gl_SubgroupInvocationID < gl_NumSubgroups ? partial[gl_SubgroupInvocationID] : 0.0);
        if (subgroupElect()) sums[gl_WorkGroupID.x] = total;
    }
}
