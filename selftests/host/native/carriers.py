# SPDX-License-Identifier: GPL-2.0
"""A program that runs each instruction that can carry a value, on operands from one table.

Byte N of the table is N, so the processor's own result tells where each of its bytes came from.
"""

MEMORY = "table+128"
VECTOR = "%ymm0"
PLACES = {"%rax": (0, 1, 3, 6), VECTOR: (1, 6, 11, 13, 26), "(%rdi)": (1, 6, 11, 26)}
RESULT_SIZE = 32

# In each, M is a memory operand. The result is in rax, in ymm0 or at rdi.
FORMS = {
    "%rax": """
        mov %cl, %ah | mov %cx, %ax | mov M, %eax | movzbl %ch, %eax | movswq M, %rax | cltq
        xchg %rax, %rcx | xchg %rdx, %rax | xchg %rax, (%rdi) | xadd %rax, (%rdi)
        push %rcx; push M; pop %rdx; pop %rax | push %rcx; mov %rsp, %rbp; leave; mov %rbp, %rax
        cmp %rcx, %rdx; cmovl %rcx, %rax | cmp %rcx, %rdx; cmovg M, %rax
        cmp %rcx, %rdx; cmovbe %ecx, %eax | test %ecx, %ecx; cmovs %edx, %eax
        cmpxchg %rcx, (%rdi) | mov (%rdi), %rax; cmpxchg %rcx, (%rdi) | lodsq
        movq %xmm1, %rax | vmovd %xmm1, %eax | pextrq $1, %xmm1, %rax | pextrw $5, %xmm1, %eax
        xor %eax, %eax | mov $1, %al""",
    VECTOR: """
        movups M, %xmm0 | vmovdqa %xmm1, %xmm0 | vlddqu M, %ymm0 | movq %rcx, %xmm0
        movd M, %xmm0 | movsd %xmm1, %xmm0 | movsd M, %xmm0 | vmovss %xmm2, %xmm1, %xmm0
        movhps M, %xmm0 | vmovlps M, %xmm1, %xmm0 | movlhps %xmm1, %xmm0
        vmovhlps %xmm2, %xmm1, %xmm0 | pinsrq $1, %rcx, %xmm0 | vpinsrd $2, M, %xmm1, %xmm0
        vinserti128 $1, %xmm2, %ymm1, %ymm0 | vextracti128 $1, %ymm1, %xmm0
        vpbroadcastb %xmm1, %ymm0 | vpbroadcastq M, %ymm0 | vmovddup %ymm1, %ymm0
        punpcklbw %xmm1, %xmm0 | vpunpcklwd %ymm2, %ymm1, %ymm0 | punpcklqdq %xmm1, %xmm0
        vpunpckhqdq %ymm2, %ymm1, %ymm0 | pshufd $0x4e, %xmm1, %xmm0
        vshufpd $9, %ymm2, %ymm1, %ymm0 | palignr $5, %xmm1, %xmm0 | vzeroupper
        pxor %xmm0, %xmm0 | fxsave area; pxor %xmm0, %xmm0; fxrstor area""",
    "(%rdi)": """
        movnti %rcx, (%rdi) | vmovntdq %ymm1, (%rdi) | movhps %xmm1, (%rdi) | movsd %xmm1, (%rdi)
        vextractf128 $1, %ymm1, (%rdi) | push %rcx; pop (%rdi) | xchg %rcx, (%rdi)
        cmpxchg %rcx, (%rdi) | mov (%rdi), %rax; cmpxchg %rcx, (%rdi)
        mov $12, %ecx; rep movsb | movsq | mov $3, %ecx; rep stosl | mov $20, %ecx; rep stosb
        std; add $16, %rsi; add $16, %rdi; mov $2, %ecx; rep movsq; cld""",
}
MASK = "mov $0x4000842, %ebx; kmovd %ebx, %k1"
AVX512_FORMS = {
    VECTOR: f"""
        vmovdqu64 M, %zmm17; vextracti64x4 $1, %zmm17, %ymm0 | vpbroadcastb %ecx, %zmm0
        vmovq %rcx, %xmm20; vmovdqa64 %ymm20, %ymm0 | vinserti64x2 $1, %xmm2, %ymm1, %ymm0
        {MASK}; vmovdqu8 M, %ymm0{{%k1}} | {MASK}; vmovdqu8 M, %ymm0{{%k1}}{{z}}""",
    "(%rdi)": f"""
        vmovdqu64 M, %zmm31; vmovdqu64 %zmm31, area; vmovdqu area+32, %ymm3; vmovdqu %ymm3, (%rdi)
        {MASK}; vmovdqu8 %ymm1, (%rdi){{%k1}}""",
}
AVX512_RESULTS = """
    a0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebf
    c8c8c8c8c8c8c8c8c8c8c8c8c8c8c8c8c8c8c8c8c8c8c8c8c8c8c8c8c8c8c8c8
    c8c9cacbcccdcecf000000000000000000000000000000000000000000000000
    404142434445464748494a4b4c4d4e4f606162636465666768696a6b6c6d6e6f
    208122232425862728292a8b2c2d2e2f303132333435363738399a3b3c3d3e3f
    00810000000086000000008b00000000000000000000000000009a0000000000
    a0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebf
    d841dadbdcdd46dfe0e1e24be4e5e6e7e8e9eaebecedeeeff0f15af3f4f5f6f7"""


def cases(forms: dict[str, str]) -> list[tuple[str, str]]:
    return [(place, form.strip()) for place, text in forms.items()
            for line in text.strip().splitlines() for form in line.split("|")]


def source(forms: dict[str, str]) -> str:
    """It prints the results, which are also in the variable of that name."""
    lines = [".globl _start", "_start:"]
    for index, (place, form) in enumerate(cases(forms)):
        result = f"results+{index * RESULT_SIZE}"
        lines += [
            f"mov ${result}, %edi; mov ${MEMORY}, %esi",
            "vmovdqu table+216, %ymm0; vmovdqu %ymm0, (%rdi)",
            "vmovdqu table+32, %ymm0; vmovdqu table+64, %ymm1; vmovdqu table+96, %ymm2",
            "mov table+192, %rax; mov table+200, %rcx; mov table+208, %rdx",
            form.replace("M", "(%rsi)"),
            {"%rax": f"mov %rax, {result}", VECTOR: f"vmovdqu %ymm0, {result}"}.get(place, "")]
    size = len(cases(forms)) * RESULT_SIZE
    return "\n".join([
        *lines, f"mov $1, %eax; mov $1, %edi; mov $results, %esi; mov ${size}, %edx; syscall",
        "mov $60, %eax; xor %edi, %edi; syscall",
        ".data", ".balign 64", f"table: .byte {', '.join(map(str, range(256)))}",
        f"results: .skip {size}", ".balign 64", "area: .skip 512", ""])
