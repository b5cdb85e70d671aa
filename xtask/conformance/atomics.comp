#pragma use_vulkan_memory_model
#extension GL_EXT_shader_atomic_int64 : require
#extension GL_EXT_shader_atomic_float : require
#extension GL_EXT_shader_atomic_float2 : require
spirv_instruction(id = 232) uint increment(spirv_by_reference uint place, int scope, int semantics);
spirv_instruction(id = 233) uint decrement(spirv_by_reference uint place, int scope, int semantics);
spirv_instruction(id = 235) uint subtract(spirv_by_reference uint place, int scope, int semantics, uint value);

struct Cells { uint unsigned_[10]; int signed_[2]; uint64_t wide[4]; float real_[4]; uint own[64]; };
layout(binding = 4) coherent buffer Scratch { Cells cells[]; };
shared Cells local;

// All lanes of a workgroup update the same cells, in ways whose outcome does not depend on their order.
#define CONTEND(c) { \
    if (own == 0) { \
        c.unsigned_ = uint[](0, ~0u, 0, ~0u, 0, 0, 0, 0, 0, 0); c.signed_ = int[](0, 0); \
        c.wide = uint64_t[](0, ~0ul, 0, 0); c.real_ = float[](0, 0, 0, 0); \
    } \
    controlBarrier(gl_ScopeWorkgroup, gl_ScopeDevice, BOTH, gl_SemanticsAcquireRelease); \
    atomicAdd(c.unsigned_[0], x); atomicMin(c.unsigned_[1], x | 8); atomicMax(c.unsigned_[2], x >> 1); \
    atomicAnd(c.unsigned_[3], x | 0xf0f0u); atomicOr(c.unsigned_[4], x & 0xf0f0u); atomicXor(c.unsigned_[5], x); \
    increment(c.unsigned_[6], gl_ScopeWorkgroup, 0); decrement(c.unsigned_[7], gl_ScopeWorkgroup, 0); \
    subtract(c.unsigned_[8], gl_ScopeWorkgroup, 0, x); \
    atomicAdd(c.unsigned_[9], 2, gl_ScopeDevice, BOTH, gl_SemanticsAcquireRelease); \
    atomicMin(c.signed_[0], int(x) >> 1); atomicMax(c.signed_[1], int(x) >> 1); \
    atomicAdd(c.wide[0], wide); atomicMin(c.wide[1], wide | 8); atomicXor(c.wide[2], wide); atomicMax(c.wide[3], wide >> 1); \
    atomicAdd(c.real_[0], float(x % 16)); atomicMin(c.real_[1], real(0)); atomicMax(c.real_[2], real(0)); \
    atomicStore(c.own[own], x, gl_ScopeDevice, BOTH, gl_SemanticsRelease); \
    SAME(atomicExchange(c.own[own], word(1))); SAME(atomicCompSwap(c.own[own], word(x % 2), 5)); \
    SAME(atomicAdd(c.own[own], 3)); \
    memoryBarrier(gl_ScopeDevice, BOTH, gl_SemanticsAcquireRelease); \
    controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, BOTH, gl_SemanticsAcquireRelease); \
    SAME(atomicLoad(c.own[63 - own], gl_ScopeDevice, BOTH, gl_SemanticsAcquire)); \
    for (int i = 0; i < 10; i++) SAME(c.unsigned_[i]); \
    for (int i = 0; i < 4; i++) { SAME(c.signed_[i % 2]); SAME(c.wide[i]); SAME(c.real_[i]); } \
}

void main() {
    const int BOTH = gl_StorageSemanticsBuffer | gl_StorageSemanticsShared;
    uint own = gl_LocalInvocationIndex, x = word(0);
    uint64_t wide = pack64(word4(2).xy);
    CONTEND(local)
    CONTEND(cells[gl_WorkGroupID.x])
}
