; Primitives that both devices share. They are written with NVVM intrinsics, which LLVM can optimise
; around; cpu.ll has a stand-in for each.

; The numbers are those of Primitive::Register.
define i32 @__gpustd_register(i32 %which) alwaysinline nounwind {
  switch i32 %which, label %other [
    i32 0, label %tid.x
    i32 1, label %tid.y
    i32 2, label %tid.z
    i32 3, label %ntid.x
    i32 4, label %ntid.y
    i32 5, label %ntid.z
    i32 6, label %ctaid.x
    i32 7, label %ctaid.y
    i32 8, label %ctaid.z
    i32 9, label %nctaid.x
    i32 10, label %nctaid.y
    i32 11, label %nctaid.z
  ]
tid.x:
  %tid.x.value = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  ret i32 %tid.x.value
tid.y:
  %tid.y.value = call i32 @llvm.nvvm.read.ptx.sreg.tid.y()
  ret i32 %tid.y.value
tid.z:
  %tid.z.value = call i32 @llvm.nvvm.read.ptx.sreg.tid.z()
  ret i32 %tid.z.value
ntid.x:
  %ntid.x.value = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  ret i32 %ntid.x.value
ntid.y:
  %ntid.y.value = call i32 @llvm.nvvm.read.ptx.sreg.ntid.y()
  ret i32 %ntid.y.value
ntid.z:
  %ntid.z.value = call i32 @llvm.nvvm.read.ptx.sreg.ntid.z()
  ret i32 %ntid.z.value
ctaid.x:
  %ctaid.x.value = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  ret i32 %ctaid.x.value
ctaid.y:
  %ctaid.y.value = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.y()
  ret i32 %ctaid.y.value
ctaid.z:
  %ctaid.z.value = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.z()
  ret i32 %ctaid.z.value
nctaid.x:
  %nctaid.x.value = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
  ret i32 %nctaid.x.value
nctaid.y:
  %nctaid.y.value = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.y()
  ret i32 %nctaid.y.value
nctaid.z:
  %nctaid.z.value = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.z()
  ret i32 %nctaid.z.value
other:
  %shared = call i32 @llvm.nvvm.read.ptx.sreg.dynamic_smem_size()
  ret i32 %shared
}

define i32 @__gpustd_lane_in_block() alwaysinline nounwind {
  %x = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %y = call i32 @llvm.nvvm.read.ptx.sreg.tid.y()
  %z = call i32 @llvm.nvvm.read.ptx.sreg.tid.z()
  %width = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %height = call i32 @llvm.nvvm.read.ptx.sreg.ntid.y()
  %planes = mul nuw i32 %z, %height
  %row = add nuw i32 %planes, %y
  %rows = mul nuw i32 %row, %width
  %index = add nuw i32 %rows, %x
  ret i32 %index
}

define i64 @__gpustd_block_in_grid() alwaysinline nounwind {
  %x = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %y = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.y()
  %z = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.z()
  %width = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
  %height = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.y()
  %planes = mul nuw i32 %z, %height
  %row = add nuw i32 %planes, %y
  %row.wide = zext i32 %row to i64
  %width.wide = zext i32 %width to i64
  %x.wide = zext i32 %x to i64
  %rows = mul nuw i64 %row.wide, %width.wide
  %index = add nuw i64 %rows, %x.wide
  ret i64 %index
}

; Not the aligned form: lanes may come from different places, and those that have ended do not count.
define void @__gpustd_block_barrier() alwaysinline nounwind convergent {
  call void @llvm.nvvm.barrier.cta.sync.all(i32 0)
  ret void
}

; The aligned form, which all lanes must reach at one instruction. Unlike the others, it makes them one again.
define void @__gpustd_converge() alwaysinline nounwind convergent {
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  ret void
}

define void @__gpustd_warp_barrier() alwaysinline nounwind convergent {
  call void @llvm.nvvm.bar.warp.sync(i32 -1)
  ret void
}

define i32 @__gpustd_ballot(i1 %vote) alwaysinline nounwind convergent {
  %votes = call i32 @llvm.nvvm.vote.ballot.sync(i32 -1, i1 %vote)
  ret i32 %votes
}

define i32 @__gpustd_shuffle(i32 %value, i32 %lane) alwaysinline nounwind convergent {
  %result = call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 -1, i32 %value, i32 %lane, i32 31)
  ret i32 %result
}

define i32 @__gpustd_shuffle_xor(i32 %value, i32 %lane) alwaysinline nounwind convergent {
  %result = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 %value, i32 %lane, i32 31)
  ret i32 %result
}

define i32 @__gpustd_shuffle_down(i32 %value, i32 %lane) alwaysinline nounwind convergent {
  %result = call i32 @llvm.nvvm.shfl.sync.down.i32(i32 -1, i32 %value, i32 %lane, i32 31)
  ret i32 %result
}

define i32 @__gpustd_shuffle_up(i32 %value, i32 %lane) alwaysinline nounwind convergent {
  %result = call i32 @llvm.nvvm.shfl.sync.up.i32(i32 -1, i32 %value, i32 %lane, i32 0)
  ret i32 %result
}

define i64 @__gpustd_broadcast(i64 %value) alwaysinline nounwind convergent {
  %low = trunc i64 %value to i32
  %upper = lshr i64 %value, 32
  %high = trunc i64 %upper to i32
  %first.low = call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 -1, i32 %low, i32 0, i32 31)
  %first.high = call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 -1, i32 %high, i32 0, i32 31)
  %wide.low = zext i32 %first.low to i64
  %wide.high = zext i32 %first.high to i64
  %shifted = shl i64 %wide.high, 32
  %first = or i64 %shifted, %wide.low
  ret i64 %first
}

define float @__gpustd_atomic_add_f32(ptr %address, float %value) alwaysinline nounwind {
  %before = atomicrmw fadd ptr %address, float %value monotonic
  ret float %before
}

define double @__gpustd_atomic_add_f64(ptr %address, double %value) alwaysinline nounwind {
  %before = atomicrmw fadd ptr %address, double %value monotonic
  ret double %before
}

define float @__gpustd_fast_sin(float %x) alwaysinline nounwind {
  %y = call float @llvm.nvvm.sin.approx.ftz.f(float %x)
  ret float %y
}

define float @__gpustd_fast_cos(float %x) alwaysinline nounwind {
  %y = call float @llvm.nvvm.cos.approx.ftz.f(float %x)
  ret float %y
}

define float @__gpustd_fast_exp2(float %x) alwaysinline nounwind {
  %y = call float @llvm.nvvm.ex2.approx.ftz.f32(float %x)
  ret float %y
}

define float @__gpustd_fast_log2(float %x) alwaysinline nounwind {
  %y = call float @llvm.nvvm.lg2.approx.ftz.f(float %x)
  ret float %y
}

define float @__gpustd_fast_sqrt(float %x) alwaysinline nounwind {
  %y = call float @llvm.nvvm.sqrt.approx.ftz.f(float %x)
  ret float %y
}

define float @__gpustd_fast_rsqrt(float %x) alwaysinline nounwind {
  %y = call float @llvm.nvvm.rsqrt.approx.ftz.f(float %x)
  ret float %y
}

define float @__gpustd_fast_recip(float %x) alwaysinline nounwind {
  %y = call float @llvm.nvvm.rcp.approx.ftz.f(float %x)
  ret float %y
}

; Accesses to shared memory that may race. To LLVM a racing load is undefined only in its value, and
; freezing makes that some number. Unlike atomic or volatile accesses, these can be merged.

define i8 @__gpustd_racy_load8(ptr %address) alwaysinline nounwind {
  %value = load i8, ptr %address
  %frozen = freeze i8 %value
  ret i8 %frozen
}

define void @__gpustd_racy_store8(ptr %address, i8 %value) alwaysinline nounwind {
  store i8 %value, ptr %address
  ret void
}

define i16 @__gpustd_racy_load16(ptr %address) alwaysinline nounwind {
  %value = load i16, ptr %address
  %frozen = freeze i16 %value
  ret i16 %frozen
}

define void @__gpustd_racy_store16(ptr %address, i16 %value) alwaysinline nounwind {
  store i16 %value, ptr %address
  ret void
}

define i32 @__gpustd_racy_load32(ptr %address) alwaysinline nounwind {
  %value = load i32, ptr %address
  %frozen = freeze i32 %value
  ret i32 %frozen
}

define void @__gpustd_racy_store32(ptr %address, i32 %value) alwaysinline nounwind {
  store i32 %value, ptr %address
  ret void
}

define i64 @__gpustd_racy_load64(ptr %address) alwaysinline nounwind {
  %value = load i64, ptr %address
  %frozen = freeze i64 %value
  ret i64 %frozen
}

define void @__gpustd_racy_store64(ptr %address, i64 %value) alwaysinline nounwind {
  store i64 %value, ptr %address
  ret void
}

define i32 @__gpustd_racy_add32(ptr %address, i32 %value) alwaysinline nounwind {
  %before = atomicrmw add ptr %address, i32 %value monotonic
  %frozen = freeze i32 %before
  ret i32 %frozen
}

define i64 @__gpustd_racy_add64(ptr %address, i64 %value) alwaysinline nounwind {
  %before = atomicrmw add ptr %address, i64 %value monotonic
  %frozen = freeze i64 %before
  ret i64 %frozen
}

define float @__gpustd_racy_add_f32(ptr %address, float %value) alwaysinline nounwind {
  %before = atomicrmw fadd ptr %address, float %value monotonic
  %frozen = freeze float %before
  ret float %frozen
}

define double @__gpustd_racy_add_f64(ptr %address, double %value) alwaysinline nounwind {
  %before = atomicrmw fadd ptr %address, double %value monotonic
  %frozen = freeze double %before
  ret double %frozen
}

; The kinds are those of gpustd's `shared::Keep`.

define i32 @__gpustd_racy_extreme32(ptr %address, i32 %value, i32 %kind) alwaysinline nounwind {
  switch i32 %kind, label %umax [ i32 0, label %min  i32 1, label %max  i32 2, label %umin ]
min:
  %min.before = atomicrmw min ptr %address, i32 %value monotonic
  br label %done
max:
  %max.before = atomicrmw max ptr %address, i32 %value monotonic
  br label %done
umin:
  %umin.before = atomicrmw umin ptr %address, i32 %value monotonic
  br label %done
umax:
  %umax.before = atomicrmw umax ptr %address, i32 %value monotonic
  br label %done
done:
  %before = phi i32 [ %min.before, %min ], [ %max.before, %max ], [ %umin.before, %umin ], [ %umax.before, %umax ]
  %frozen = freeze i32 %before
  ret i32 %frozen
}

define i64 @__gpustd_racy_extreme64(ptr %address, i64 %value, i32 %kind) alwaysinline nounwind {
  switch i32 %kind, label %umax [ i32 0, label %min  i32 1, label %max  i32 2, label %umin ]
min:
  %min.before = atomicrmw min ptr %address, i64 %value monotonic
  br label %done
max:
  %max.before = atomicrmw max ptr %address, i64 %value monotonic
  br label %done
umin:
  %umin.before = atomicrmw umin ptr %address, i64 %value monotonic
  br label %done
umax:
  %umax.before = atomicrmw umax ptr %address, i64 %value monotonic
  br label %done
done:
  %before = phi i64 [ %min.before, %min ], [ %max.before, %max ], [ %umin.before, %umin ], [ %umax.before, %umax ]
  %frozen = freeze i64 %before
  ret i64 %frozen
}
