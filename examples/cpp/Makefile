CXXFLAGS = -O2 -std=c++17 -Wall -Wextra

power: main.cpp power_step.o power_step.h
	$(CXX) $(CXXFLAGS) main.cpp power_step.o -lm -o $@

%.o: %.teal
	tealc -emit=object $< -o $@

%.h: %.teal
	tealc -emit=header $< -o $@
