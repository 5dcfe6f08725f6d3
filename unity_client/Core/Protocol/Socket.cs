using System;
using System.Buffers;
using System.Collections.Concurrent;
using System.IO;
using System.Net.WebSockets;
using System.Threading;
using System.Threading.Tasks;

namespace Kinesic.Core
{
    /// <summary>One WebSocket, from opening to closing, served on the thread pool.</summary>
    internal sealed class Socket
    {
        const int MostUnreadBytes = 32 << 20, OpeningMs = 5000;

        readonly ConcurrentQueue<ArraySegment<byte>> inbox = new ConcurrentQueue<ArraySegment<byte>>();
        readonly ConcurrentQueue<byte[]> outbox = new ConcurrentQueue<byte[]>();
        readonly SemaphoreSlim unsent = new SemaphoreSlim(0);
        readonly CancellationTokenSource stop = new CancellationTokenSource();
        readonly Task running;
        int unreadBytes;

        public volatile bool HasOpened;

        /// <summary>Why it is over, once it is.</summary>
        public volatile string Failure;

        public Socket(Uri address) => running = Task.Run(() => Run(address));

        public void Send(byte[] message)
        {
            outbox.Enqueue(message);
            unsent.Release();
        }

        public void Deliver(Session session)
        {
            while (inbox.TryDequeue(out ArraySegment<byte> message))
            {
                session.Receive(message);
                Interlocked.Add(ref unreadBytes, -message.Count);
                ArrayPool<byte>.Shared.Return(message.Array);
            }
        }

        public void Finish(TimeSpan longest)
        {
            if (!HasOpened) return;
            Send(null);
            running.Wait(longest);
        }

        public void Abort() => stop.Cancel();

        async Task Run(Uri address)
        {
            try
            {
                using var socket = new ClientWebSocket();
                if (address.IsLoopback) socket.Options.Proxy = null;
                using (stop.Token.Register(socket.Abort))
                {
                    stop.CancelAfter(OpeningMs);
                    await socket.ConnectAsync(address, stop.Token);
                    stop.CancelAfter(Timeout.Infinite);
                    HasOpened = true;
                    // A failed send is left for the reader to report, after the messages that came before it.
                    _ = Write(socket).ContinueWith(writing => writing.Exception, TaskScheduler.Default);
                    await Read(socket);
                }
                Failure = "the daemon closed the connection";
            }
            catch (Exception error)
            {
                Failure = stop.IsCancellationRequested
                    ? "no answer" : error.GetBaseException().Message.Trim().TrimEnd('.');
            }
            stop.Cancel();
        }

        async Task Write(ClientWebSocket socket)
        {
            while (true)
            {
                await unsent.WaitAsync(stop.Token);
                outbox.TryDequeue(out byte[] message);
                if (message == null) break;
                await socket.SendAsync(new ArraySegment<byte>(message), WebSocketMessageType.Binary, true, stop.Token);
            }
            await socket.CloseOutputAsync(WebSocketCloseStatus.NormalClosure, "", stop.Token);
        }

        async Task Read(ClientWebSocket socket)
        {
            var piece = new ArraySegment<byte>(new byte[1 << 16]);
            var message = new MemoryStream();
            while (true)
            {
                WebSocketReceiveResult result = await socket.ReceiveAsync(piece, stop.Token);
                if (result.MessageType == WebSocketMessageType.Close) return;
                message.Write(piece.Array, 0, result.Count);
                int size = (int)message.Length;
                if (size > MostUnreadBytes) throw new InvalidDataException("a message is too large");
                if (!result.EndOfMessage) continue;
                byte[] copy = ArrayPool<byte>.Shared.Rent(size);
                Buffer.BlockCopy(message.GetBuffer(), 0, copy, 0, size);
                message.SetLength(0);
                Interlocked.Add(ref unreadBytes, size);
                inbox.Enqueue(new ArraySegment<byte>(copy, 0, size));
                // While the game is stopped in a debugger, the daemon drops frames instead of our memory filling.
                while (Volatile.Read(ref unreadBytes) > MostUnreadBytes) await Task.Delay(100, stop.Token);
            }
        }
    }
}
