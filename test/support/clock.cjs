const now = Date.now;
Date.now = () => now() + Number(process.env.CLOCK_OFFSET_DAYS ?? 0) * 86_400_000;
