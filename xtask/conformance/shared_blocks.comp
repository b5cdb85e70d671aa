#extension GL_EXT_shared_memory_block : require

// All blocks in shared memory overlap.
shared Words { uint as_words[128]; };
shared Bytes { uint head; u8vec4 as_bytes[100]; };

void main() {
    as_words[gl_LocalInvocationIndex + 1] = word(0);
    barrier();
    SAME(uvec4(as_bytes[63 - gl_LocalInvocationIndex]));
}
