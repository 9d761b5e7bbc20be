/* The intrinsics on general registers. */
#ifndef _X86GPRINTRIN_H_INCLUDED
#define _X86GPRINTRIN_H_INCLUDED

/* forkcc knows every intrinsic by its name from here on, so no header declares one. */
#pragma forkcc intrinsics

#define __andn_u32 _andn_u32
#define __andn_u64 _andn_u64
#define __blsi_u32 _blsi_u32
#define __blsi_u64 _blsi_u64
#define __blsmsk_u32 _blsmsk_u32
#define __blsmsk_u64 _blsmsk_u64
#define __blsr_u32 _blsr_u32
#define __blsr_u64 _blsr_u64
#define __tzcnt_u16 _tzcnt_u16
#define __tzcnt_u32 _tzcnt_u32
#define __tzcnt_u64 _tzcnt_u64

#endif
