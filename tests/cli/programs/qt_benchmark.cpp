// A QTest benchmark. With -callgrind it runs itself under the `valgrind` on PATH.
#include <QObject>
#include <QTest>

class Sums : public QObject
{
    Q_OBJECT

  private slots:
    void counting()
    {
        QBENCHMARK
        {
            for (volatile int i = 0; i < 100000; i = i + 1)
                continue;
        }
    }
};

QTEST_GUILESS_MAIN(Sums)
#include "qt_benchmark.moc"
