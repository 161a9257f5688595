const now = Date.now;
Date.now = () => now() + Number(process.env.CLOCK_OFFSET_DAYS ?? 0) * 86_400_000;

// With a deadline of an hour, the first attempt at a read gets a quarter of it, and no other attempt gets so little.
const limitsFirstRead = (milliseconds) => milliseconds > 600_000 && milliseconds <= 900_000;
globalThis.setTimeout = new Proxy(setTimeout, {
  apply(realSetTimeout, _this, [expire, milliseconds, ...rest]) {
    const shortened = limitsFirstRead(milliseconds) && Number(process.env.CLOCK_FIRST_READ_MILLISECONDS);
    return realSetTimeout(expire, shortened || milliseconds, ...rest);
  },
});
