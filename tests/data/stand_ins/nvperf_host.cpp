// What the stand-in for CUPTI looks for.

extern "C" void is_stand_in() {}
