#version 450
// Sums integers with a subgroup operation, shared memory and one atomic for each workgroup.
//
// weftc run examples/sum.comp --groups 4 --spec 0=128 --arg values=range:u32:1000 --arg total=0 --print total
// total: 499500
#extension GL_KHR_shader_subgroup_arithmetic : require

layout(local_size_x = 64, local_size_x_id = 0) in;
layout(binding = 0) readonly buffer Values { uint values[]; };
layout(binding = 1) buffer Total { uint total; };
shared uint workgroup_sum;

void main() {
    if (gl_LocalInvocationIndex == 0) workgroup_sum = 0;
    barrier();

    uint sum = 0;
    for (uint i = gl_GlobalInvocationID.x; i < values.length(); i += gl_NumWorkGroups.x * gl_WorkGroupSize.x) {
        sum += values[i];
    }
    sum = subgroupAdd(sum);
    if (subgroupElect()) atomicAdd(workgroup_sum, sum);
    barrier();

    if (gl_LocalInvocationIndex == 0) atomicAdd(total, workgroup_sum);
}
