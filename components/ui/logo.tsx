import Image from 'next/image';

export function Logo() {
  return (
    <span className="flex items-center gap-2.5 text-base font-semibold tracking-tight">
      <Image src="/icon.svg" alt="" width={26} height={26} unoptimized loading="eager" />
      SkillOps
    </span>
  );
}
